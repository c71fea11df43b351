-- A prompt as lines of text, each with its highlight. The server has made all text safe to show.
local M = {}

---@class toolgate.Prompt
---@field id string
---@field project string
---@field agent string
---@field identity string Empty for a question about trust or pins.
---@field hasEnded boolean Its call has, so an answer is for a retry.
---@field wholeText string
---@field choices { word: string, description: string }[] Deny comes first.
---@field edit? { path: string, before: string, after: string, caveat: string }

---@class toolgate.Line
---@field text string
---@field highlight? string

local diff_highlights = { ['+'] = 'ToolgateAdded', ['-'] = 'ToolgateRemoved', ['@'] = 'Comment' }

---@param text string
---@return string[]
local function split(text)
  return vim.split(text:gsub('\n$', ''), '\n', { plain = true })
end

---@param line string
---@return string?
local function highlight_of(line)
  if line:find('^toolgate: ') then return 'Title' end
  if line:find('^%a.*:$') then return 'Label' end
  return diff_highlights[line:sub(1, 1)] -- A question about trust or pins holds a diff.
end

---@param lines toolgate.Line[]
---@param prompt toolgate.Prompt
local function add_diff(lines, prompt)
  local edit, root = prompt.edit, prompt.project .. '/'
  local path = vim.startswith(edit.path, root) and edit.path:sub(#root + 1) or edit.path
  table.insert(lines, { text = 'The change to ' .. path .. ':', highlight = 'Label' })
  if edit.caveat ~= '' then
    table.insert(lines, { text = edit.caveat, highlight = 'WarningMsg' })
  end
  local diff = (vim.text and vim.text.diff or vim.diff)(edit.before, edit.after, { ctxlen = 3 })
  for _, line in ipairs(split(diff)) do
    -- Indented, so that no line of the file can pass for a line of the prompt.
    table.insert(lines, { text = '    ' .. line, highlight = diff_highlights[line:sub(1, 1)] })
  end
  table.insert(lines, { text = 'Its arguments:', highlight = 'Label' })
end

---@param prompt toolgate.Prompt
---@param heading string
---@return toolgate.Line[]
function M.lines(prompt, heading)
  local asker = prompt.agent ~= '' and prompt.agent or 'An agent'
  local lines = {
    { text = heading, highlight = 'Question' },
    { text = asker .. ' in ' .. prompt.project, highlight = 'Comment' },
  }
  if prompt.hasEnded then
    local remark = 'This call has ended. An answer holds if it comes again within an hour.'
    table.insert(lines, { text = remark, highlight = 'WarningMsg' })
  end
  for row, line in ipairs(split(prompt.wholeText)) do
    if not (prompt.edit and line == prompt.edit.caveat) then
      table.insert(lines, { text = line, highlight = highlight_of(line) })
    end
    if row == 1 and prompt.edit then add_diff(lines, prompt) end
  end
  return lines
end

return M
