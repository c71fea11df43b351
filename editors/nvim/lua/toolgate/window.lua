-- The one floating window. It takes the focus only when asked to, and its keys do nothing until
-- typing has paused, so that a key which was meant for something else never answers.
local M = {}

local pause_ms = 500
local namespace = vim.api.nvim_create_namespace('toolgate')
local window ---@type integer?

---@param lines toolgate.Line[]
---@return integer buffer
local function scratch_buffer(lines)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].modeline = false
  vim.bo[buffer].bufhidden = 'wipe'
  local texts = vim.tbl_map(function(line) return line.text end, lines)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, texts)
  vim.bo[buffer].modifiable = false
  for row, line in ipairs(lines) do
    if line.highlight then
      local mark = { end_col = #line.text, hl_group = line.highlight }
      vim.api.nvim_buf_set_extmark(buffer, namespace, row - 1, 0, mark)
    end
  end
  return buffer
end

---@param buffer integer
---@param keys table<string, fun()>
local function map_guarded_keys(buffer, keys)
  local waits = 0
  local function wait_for_pause()
    waits = waits + 1
    local this_wait = waits
    vim.defer_fn(function()
      if this_wait ~= waits or not vim.api.nvim_buf_is_valid(buffer) then return end
      if vim.fn.getchar(1) ~= 0 then return wait_for_pause() end
      vim.b[buffer].toolgate_ready = true
    end, pause_ms)
  end
  for key, action in pairs(keys) do
    vim.keymap.set('n', key, function()
      if vim.b[buffer].toolgate_ready then action() else wait_for_pause() end
    end, { buffer = buffer, nowait = true })
  end
  wait_for_pause()
end

---@param lines toolgate.Line[]
---@param width integer
---@return integer
local function rows_for(lines, width)
  local rows = 0
  for _, line in ipairs(lines) do
    rows = rows + math.max(1, math.ceil(vim.api.nvim_strwidth(line.text) / width))
  end
  return rows
end

-- From 0.
---@return integer
local function cursor_row()
  return vim.fn.win_screenpos(0)[1] + vim.fn.winline() - 2
end

-- A preview goes to the top, or to the bottom while the cursor is up there.
---@param height integer
---@return integer
local function preview_row(height)
  if cursor_row() >= height + 2 then return 0 end
  return math.max(0, vim.o.lines - vim.o.cmdheight - height - 3)
end

---@return boolean
function M.covers_cursor()
  if not (window and vim.api.nvim_win_is_valid(window)) or M.has_focus() then return false end
  if vim.api.nvim_win_get_config(window).focusable then return false end
  local below_top = cursor_row() - vim.api.nvim_win_get_position(window)[1]
  return below_top >= 0 and below_top < vim.api.nvim_win_get_height(window) + 2
end

function M.close()
  local closing = window
  window = nil
  if closing then pcall(vim.api.nvim_win_close, closing, true) end
end

---@return boolean
function M.has_focus()
  return window == vim.api.nvim_get_current_win()
end

---With `keys` it takes the focus. Without, it is a preview in a corner that cannot be entered.
---@param lines toolgate.Line[]
---@param keys table<string, fun()>?
---@param on_close fun() Runs if the person closes or leaves it.
function M.open(lines, keys, on_close)
  M.close()
  local focus = keys ~= nil
  local width = math.max(1, math.min(vim.o.columns - 4, focus and 100 or 64))
  local room = math.max(1, focus and vim.o.lines - 6 or math.floor(vim.o.lines / 3))
  local rows = rows_for(lines, width)
  if rows > room then lines[2].text = ('%d rows in all · %s'):format(rows, lines[2].text) end
  local height = math.min(rows_for(lines, width), room)
  local buffer = scratch_buffer(lines)
  local opened = vim.api.nvim_open_win(buffer, focus, {
    relative = 'editor',
    width = width,
    height = height,
    row = focus and math.floor((vim.o.lines - height) / 2) - 2 or preview_row(height),
    col = math.floor((vim.o.columns - width - 2) / (focus and 2 or 1)),
    style = 'minimal',
    border = 'rounded',
    focusable = focus,
  })
  window = opened
  vim.api.nvim_win_call(opened, function()
    vim.cmd('setlocal wrap nolinebreak nofoldenable conceallevel=0')
    vim.cmd('setlocal winhighlight=NormalFloat:Normal,FloatBorder:WarningMsg')
  end)
  if not keys then return end

  map_guarded_keys(buffer, keys)
  local function leave()
    if window ~= opened then return end
    M.close()
    on_close()
  end
  for _, key in ipairs({ 'q', '<Esc>' }) do
    vim.keymap.set('n', key, leave, { buffer = buffer, nowait = true })
  end
  vim.api.nvim_create_autocmd('BufLeave', { buffer = buffer, callback = vim.schedule_wrap(leave) })
end

return M
