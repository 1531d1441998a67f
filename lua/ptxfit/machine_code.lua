-- A kernel's machine code in a split. It follows edits, and the cursor marks the matching lines.
local M = {}

local SETTLE_MS = 300
local marks = vim.api.nvim_create_namespace('ptxfit.machine_code')
local SYNTAX = [=[
syntax match Comment "//.*" contains=WarningMsg
syntax match WarningMsg "\[\(peak\|spill [^]]*\|bank conflict[^]]*\)\]" contained
syntax match Function "\(^[ 0-9a-f]\+  \(@\S\+ \)\=\)\@<=[A-Z][A-Z0-9_]\+\>"
syntax match Identifier "\<U\=\(R\(\d\+\|Z\)\|P[0-9T]\)\>"
]=]

-- By the buffer that each is of.
local views = {}

local function mark_lines(buffer, lines, scrolls)
  for _, line in ipairs(lines) do
    vim.api.nvim_buf_set_extmark(buffer, marks, line - 1, 0, { line_hl_group = 'Visual' })
  end
  local window = vim.fn.bufwinid(buffer)
  if scrolls and lines[1] and window ~= -1 then
    vim.api.nvim_win_set_cursor(window, { lines[1], 0 })
  end
end

local function clear_marks(view)
  for _, buffer in ipairs({ view.source, view.buffer }) do
    if vim.api.nvim_buf_is_loaded(buffer) then
      vim.api.nvim_buf_clear_namespace(buffer, marks, 0, -1)
    end
  end
end

local function mark(view, stays)
  clear_marks(view)
  local here, row = vim.api.nvim_get_current_buf(), vim.fn.line('.')
  -- After an edit, the old lines would mark the wrong instructions.
  local is_current = vim.api.nvim_buf_is_loaded(view.source) and view.tick == vim.b[view.source].changedtick
  local line = here == view.buffer and view.lines[row] or here == view.source and row or 0
  local rows = {}
  for at, from in ipairs(is_current and line > 0 and view.lines or {}) do
    rows[#rows + 1] = from == line and at or nil
  end
  if rows[1] then
    mark_lines(view.buffer, rows, here == view.source and not stays)
    mark_lines(view.source, { line }, here == view.buffer)
  end
end

-- With `stays`, the listing does not scroll to the marks, so that it opens at its top.
local function fill(view, text, stays)
  if text ~= view.shown then
    view.shown = text
    vim.bo[view.buffer].modifiable = true
    vim.api.nvim_buf_set_lines(view.buffer, 0, -1, false, vim.split(text, '\n', { trimempty = true }))
    vim.bo[view.buffer].modifiable = false
  end
  mark(view, stays)
end

local function ask(source, params, take)
  local client = require('ptxfit.requests').client_of(source)
  local tick = client and vim.b[source].changedtick
  return client and client:request('ptxfit/machineCode', params, function(failure, code)
    take(failure, code, tick)
  end, source)
end

local function refresh(view)
  local params = view.params
  ask(view.source, vim.tbl_extend('force', params, { isRefresh = true }), function(failure, code, tick)
    if views[view.source] ~= view or view.params ~= params then
      return
    elseif failure then
      view.tick = nil
      fill(view, ('// Out of date. %s\n%s'):format(failure.message, view.text))
    else
      view.text, view.lines, view.tick = code.text, code.lines, tick
      fill(view, code.text, true)
    end
  end)
end

local function split_for(view)
  local window = vim.api.nvim_open_win(view.buffer, false, { split = 'right', win = vim.fn.bufwinid(view.source) })
  local own = vim.wo[window][0]
  own.wrap, own.number, own.foldenable, own.signcolumn = false, false, false, 'no'
  vim.api.nvim_win_call(window, function() vim.cmd(SYNTAX) end)
end

local function new_view(source)
  local view = { source = source, buffer = vim.api.nvim_create_buf(false, true) }
  vim.bo[view.buffer].bufhidden = 'wipe'
  vim.bo[view.buffer].filetype = 'ptxfit-sass'

  local group = vim.api.nvim_create_augroup('ptxfit.machine_code.' .. source, {})
  local timer = assert(vim.uv.new_timer())
  local function on(events, buffer, callback)
    vim.api.nvim_create_autocmd(events, { group = group, buffer = buffer, callback = callback })
  end
  on({ 'CursorMoved', 'BufEnter' }, view.buffer, function() mark(view) end)
  on({ 'CursorMoved', 'BufEnter', 'TextChangedI' }, source, function() mark(view) end)
  -- The server publishes diagnostics for each edit and each change of settings.
  on({ 'DiagnosticChanged', 'TextChanged' }, source, function()
    timer:start(SETTLE_MS, 0, vim.schedule_wrap(function() refresh(view) end))
  end)
  -- `:edit` empties a buffer that has no file.
  on('BufReadCmd', view.buffer, function()
    local text = view.shown
    view.shown = nil
    fill(view, text)
    vim.cmd(SYNTAX)
  end)
  on({ 'BufDelete', 'BufWipeout' }, source, function()
    view.tick = nil
    fill(view, '// Out of date. Its file has been closed.\n' .. view.text)
  end)
  on('BufWipeout', view.buffer, function()
    views[source] = nil
    timer:close()
    clear_marks(view)
    vim.api.nvim_del_augroup_by_id(group)
  end)
  return view
end

--- `params` has the `uri` and the `kernel`, and may have a `gpu` and an `instance`.
function M.show(source, params)
  ask(source, params, function(failure, code, tick)
    if failure then
      return vim.notify(failure.message, vim.log.levels.WARN)
    end
    local view = views[source] or new_view(source)
    views[source] = view
    view.params, view.text, view.lines, view.tick = params, code.text, code.lines, tick
    vim.api.nvim_buf_set_name(view.buffer, ('ptxfit://%d/%s.sass'):format(source, code.title))
    if vim.fn.bufwinid(view.buffer) == -1 then
      split_for(view)
    end
    fill(view, code.text, true)
    -- The columns' headings stay in view.
    vim.wo[vim.fn.bufwinid(view.buffer)][0].winbar = code.text:match('\n( *Line Offset[^\n]*)') or ''
  end)
end

return M
