-- The connection to `toolgate lsp`, over the LSP client of Neovim 0.7 and later.
local M = {}

---@class toolgate.Listener
---@field posted fun(prompt: toolgate.Prompt)
---@field withdrawn fun(id: string)
---@field stopped fun()

local is_recent = vim.fn.has('nvim-0.11') == 1
local client_id ---@type integer?
local folder ---@type string

---@param name 'request'|'notify'
---@return boolean sent
local function call(name, ...)
  local client = client_id and vim.lsp.get_client_by_id(client_id)
  if not client then return false end
  if is_recent then return client[name](client, ...) end
  return client[name](...)
end

---@return boolean
function M.is_running()
  return client_id ~= nil
end

---@param cmd string[]
---@param listener toolgate.Listener
function M.start(cmd, listener)
  if vim.fn.executable(cmd[1]) == 0 then
    vim.notify('toolgate: cannot find the program ' .. cmd[1], vim.log.levels.WARN)
    return
  end
  folder = vim.fn.getcwd(-1, -1)
  local config = {
    name = 'toolgate',
    cmd = cmd,
    root_dir = folder,
    -- A handler for a request would have to block the editor until the person answers.
    init_options = { prompts = 'notified' },
    handlers = {
      ['toolgate/posted'] = function(_, prompt) listener.posted(prompt) end,
      ['toolgate/withdrawn'] = function(_, params) listener.withdrawn(params.id) end,
    },
    on_init = vim.schedule_wrap(M.follow_working_folder),
    on_exit = vim.schedule_wrap(function()
      client_id = nil
      listener.stopped()
    end),
  }
  if is_recent then
    client_id = vim.lsp.start(config, { attach = false })
  else
    client_id = vim.lsp.start_client(config)
  end
end

---@param buffer integer
function M.attach(buffer)
  if not client_id then return end
  vim.lsp.buf_attach_client(buffer, client_id)
  vim.bo[buffer].omnifunc = 'v:lua.vim.lsp.omnifunc'
end

function M.follow_working_folder()
  local client = client_id and vim.lsp.get_client_by_id(client_id)
  local current = vim.fn.getcwd(-1, -1)
  if not (client and client.initialized) or current == folder then return end
  local function named(path) return { { uri = vim.uri_from_fname(path), name = path } } end
  call('notify', 'workspace/didChangeWorkspaceFolders', {
    event = { added = named(current), removed = named(folder) },
  })
  folder = current
end

---@param id string
---@param decision string
---@param note string?
function M.answer(id, decision, note)
  call('request', 'toolgate/answer', { id = id, decision = decision, note = note }, function(err)
    if not err then return end
    vim.notify('toolgate: the answer was not taken: ' .. err.message, vim.log.levels.WARN)
  end)
end

return M
