-- toolgate in Neovim: the waiting prompts, the command that opens them and the status line.
local client = require('toolgate.client')
local render = require('toolgate.render')
local window = require('toolgate.window')

local M = {}

---@class toolgate.Options
---@field cmd? string[] The language server. By default { 'toolgate', 'lsp' }.
---@field preview? boolean Whether a new prompt shows in a corner. By default true.

local choice_keys = { deny = 'd', once = 'o', session = 's', always = 'a' }
local policy_files = {
  'toolgate.toml', 'toolgate.local.toml', '*/toolgate/policy.toml', '*/toolgate/secrets.toml',
}

local options = { cmd = { 'toolgate', 'lsp' }, preview = true }
local prompts = {} ---@type toolgate.Prompt[] Oldest first.
local closed = {} ---@type table<string, true> By id: those that the person has put aside.
local shown ---@type toolgate.Prompt?
local show

-- Those that a call waits for.
---@return toolgate.Prompt[]
local function waiting()
  return vim.tbl_filter(function(prompt) return not prompt.hasEnded end, prompts)
end

-- Shows the oldest prompt that was not put aside, or none.
---@param focus boolean
---@param among toolgate.Prompt[]? By default those that wait.
local function show_next(focus, among)
  window.close()
  shown = nil
  vim.cmd('redrawstatus!')
  if not (focus or options.preview) or vim.fn.getcmdwintype() ~= '' then return end
  for _, prompt in ipairs(among or waiting()) do
    if not closed[prompt.id] then return show(prompt, focus) end
  end
end

---@param id string
local function forget(id)
  prompts = vim.tbl_filter(function(prompt) return prompt.id ~= id end, prompts)
  closed[id] = nil
  vim.cmd('redrawstatus!')
end

---@param prompt toolgate.Prompt
---@return table<string, fun()> keys
---@return string legend
local function keys_for(prompt)
  local keys, legend, others = {}, {}, {}
  local function bind(key, label, action)
    keys[key] = action
    table.insert(legend, key .. ' ' .. label)
  end
  local function answer(word, note)
    client.answer(prompt.id, word, note)
    forget(prompt.id)
    if shown == prompt then show_next(true) end
  end
  for _, choice in ipairs(prompt.choices) do
    local key = choice_keys[choice.word] or (prompt.identity == '' and not keys.a and 'a')
    if key then
      bind(key, choice.word, function() answer(choice.word) end)
    else
      table.insert(others, choice)
    end
  end
  if #others > 0 then
    bind('m', 'more', function()
      local function label(choice) return choice.word .. ': ' .. choice.description end
      vim.ui.select(others, { prompt = 'Allow more:', format_item = label }, function(choice)
        if choice then answer(choice.word) end
      end)
    end)
  end
  if prompt.identity ~= '' then
    bind('r', 'deny with reason', function()
      vim.ui.input({ prompt = 'Tell the model why: ' }, function(note)
        if note and note ~= '' then answer('deny', note) end
      end)
    end)
  end
  return keys, table.concat(legend, ' · ') .. ' · q later'
end

---@param prompt toolgate.Prompt
---@param focus boolean
function show(prompt, focus)
  local keys, heading = nil, 'Answer with :Toolgate'
  if focus then keys, heading = keys_for(prompt) end
  shown = prompt
  window.open(render.lines(prompt, heading), keys, function()
    closed[prompt.id] = true
    show_next(false)
  end)
end

-- The shown prompt is gone. A focused window stays, or an answer key that is on its way would edit
-- the file below. The focus is not passed on: the person has not read the next one.
---@param why string
local function retire_shown(why)
  if not (shown and window.has_focus()) then return show_next(false) end
  local inert = vim.tbl_map(function() return function() end end, (keys_for(shown)))
  window.open(render.lines(shown, why .. ' · q close'), inert, function() show_next(false) end)
end

local function start()
  client.start(options.cmd, {
    posted = function(prompt)
      table.insert(prompts, prompt)
      if prompt.hasEnded then return end
      vim.cmd('redrawstatus!')
      if not options.preview then vim.notify('toolgate: a prompt waits; answer with :Toolgate') end
      if not shown then show_next(false) end
    end,
    withdrawn = function(id)
      forget(id)
      if shown and shown.id == id then retire_shown('Answered elsewhere, or withdrawn') end
    end,
    stopped = function()
      prompts, closed = {}, {}
      vim.cmd('redrawstatus!')
      retire_shown('The language server has stopped')
    end,
  })
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local name = vim.api.nvim_buf_get_name(buffer)
    if name:find('/toolgate%.toml$') or name:find('/toolgate/policy%.toml$') then
      if vim.api.nvim_buf_is_loaded(buffer) then client.attach(buffer) end
    end
  end
end

---Opens the oldest waiting prompt that was not put aside, or else the oldest. If none waits, it
---does the same for those whose call has ended. Restarts a server that has stopped.
function M.open()
  if not client.is_running() then return start() end
  if #prompts == 0 then return vim.notify('toolgate: no prompt is waiting') end
  local among = #waiting() > 0 and waiting() or prompts
  if #vim.tbl_filter(function(prompt) return closed[prompt.id] end, among) == #among then
    closed = {}
  end
  show_next(true, among)
end

---For a status line: empty while there is nothing to do.
---@return string
function M.status()
  if not client.is_running() then return 'toolgate: off' end
  return #waiting() > 0 and ('toolgate: %d waiting'):format(#waiting()) or ''
end

---@param given toolgate.Options?
function M.setup(given)
  options = vim.tbl_extend('force', options, given or {})
  vim.cmd('highlight default link ToolgateAdded DiffAdd')
  vim.cmd('highlight default link ToolgateRemoved DiffDelete')
  vim.api.nvim_create_user_command('Toolgate', M.open, { desc = 'Answer waiting prompts' })

  local group = vim.api.nvim_create_augroup('toolgate', { clear = true })
  local function on(events, pattern, action)
    vim.api.nvim_create_autocmd(events, { group = group, pattern = pattern, callback = action })
  end
  on({ 'BufReadPost', 'BufNewFile' }, policy_files, function(event) client.attach(event.buf) end)
  on('DirChanged', 'global', client.follow_working_folder)
  on({ 'CmdwinLeave', 'TabEnter', 'VimResized' }, '*', vim.schedule_wrap(function()
    if not window.has_focus() then show_next(false) end
  end))
  on({ 'CursorMoved', 'CursorMovedI' }, '*', function()
    if window.covers_cursor() then show_next(false) end
  end)
  if not client.is_running() then start() end
end

return M
