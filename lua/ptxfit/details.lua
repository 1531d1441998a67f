-- The kernel panel: a scratch buffer beside the file, which follows its cursor and its edits.
local requests = require('ptxfit.requests')

local M = {}

local SETTLE_MS, WIDTH = 150, 74
local styles = vim.api.nvim_create_namespace('ptxfit.details')
local GROUPS = {
  heading = 'Title',
  quiet = 'Comment',
  marked = 'Special',
  button = 'Underlined',
  error = 'DiagnosticError',
  warning = 'DiagnosticWarn',
  information = 'DiagnosticInfo',
}

-- There is one at most. `wanted` holds its next request.
local panel

local function fill(lines)
  panel.lines = lines
  vim.bo[panel.buffer].modifiable = true
  vim.api.nvim_buf_set_lines(panel.buffer, 0, -1, false, vim.tbl_map(function(each) return each.text end, lines))
  vim.bo[panel.buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(panel.buffer, styles, 0, -1)
  for row, line in ipairs(lines) do
    local mark = { end_col = #line.text, hl_group = GROUPS[line.style] }
    vim.api.nvim_buf_set_extmark(panel.buffer, styles, row - 1, 0, mark)
  end
end

-- First what is at hand, and then once more with the sections that take work.
local function refresh(waits)
  local client = panel and requests.client_of(panel.source)
  if not client then
    return panel and fill({ { text = 'Open a file that has kernels.', style = 'quiet' } })
  end
  local own, wanted, turn = panel, panel.wanted, {}
  own.turn = turn
  local params = vim.tbl_extend('force', wanted, { asText = true, waits = waits })
  client:request('ptxfit/details', params, function(failure, page)
    if panel ~= own or own.turn ~= turn or own.wanted ~= wanted then
      return
    elseif failure or not page then
      return fill({ { text = failure and failure.message or 'There are no figures yet.', style = 'quiet' } })
    end
    local is_another = wanted.line and page.kernel ~= wanted.kernel
    own.wanted = is_another and { uri = wanted.uri, gpu = wanted.gpu } or wanted
    own.wanted.kernel, own.wanted.line = page.kernel, nil
    fill(page.lines)
    if page.isPending then
      refresh(true)
    end
  end, own.source)
end

local function refresh_soon()
  panel.timer:start(SETTLE_MS, 0, vim.schedule_wrap(function() refresh(false) end))
end

local function follow_the_cursor()
  local buffer = vim.api.nvim_get_current_buf()
  local here = { uri = vim.uri_from_bufnr(buffer), line = vim.fn.line('.') - 1 }
  if requests.client_of(buffer) and not vim.deep_equal(here, panel.cursor) then
    local kept = buffer == panel.source and panel.wanted or { gpu = panel.wanted.gpu }
    panel.source, panel.cursor, panel.wanted = buffer, here, vim.tbl_extend('force', kept, here)
    refresh_soon()
  end
end

local function press_enter()
  local link, source, wanted = (panel.lines[vim.fn.line('.')] or {}).link or {}, panel.source, panel.wanted
  local client = requests.client_of(source)
  local is_chosen = (panel.lines[vim.fn.line('.')] or {}).style == 'marked'
  if link.choice and not (is_chosen and link.place) then
    panel.wanted = vim.tbl_extend('force', { uri = wanted.uri, kernel = wanted.kernel }, link.choice)
    refresh(false)
  elseif link.place then
    requests.go_to(source, link.place.uri, link.place.line)
    -- The line may be in a function that the kernel inlines, or in one that launches it.
    panel.cursor = { uri = vim.uri_from_bufnr(0), line = link.place.line }
  elseif link.fix then
    local params = { uri = wanted.uri, kernel = wanted.kernel, title = link.fix }
    requests.ask(client, 'boundEdit', params, function(edit)
      vim.lsp.util.apply_workspace_edit(edit, client.offset_encoding)
    end)
  elseif link.action == 'peak' then
    requests.go_to_peak(source, wanted)
  elseif link.action == 'machineCode' then
    require('ptxfit.machine_code').show(source, wanted)
  elseif link.action == 'sweep' then
    requests.ask(client, 'sweep', wanted, function() refresh(false) end)
  end
end

local function new_panel()
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, 'ptxfit://kernel')
  vim.bo[buffer].bufhidden, vim.bo[buffer].filetype, vim.bo[buffer].undolevels = 'wipe', 'ptxfit-details', -1
  vim.keymap.set('n', '<CR>', press_enter, { buffer = buffer, desc = 'Go to the line, choose the row or press the button' })
  vim.keymap.set('n', 'q', '<C-w>c', { buffer = buffer, desc = 'Close the kernel panel' })

  local group = vim.api.nvim_create_augroup('ptxfit.details', {})
  local function on(events, callback, own)
    vim.api.nvim_create_autocmd(events, { group = group, buffer = own, callback = callback })
  end
  on({ 'CursorMoved', 'CursorMovedI', 'LspAttach' }, follow_the_cursor)
  -- The server publishes diagnostics for each edit, each tool's answer and each change of settings.
  on({ 'DiagnosticChanged', 'TextChanged', 'BufUnload' }, function(event)
    if event.buf == panel.source then
      refresh_soon()
    end
  end)
  -- `:edit` empties a buffer that has no file.
  on('BufReadCmd', function() fill(panel.lines) end, buffer)
  on('BufWipeout', function()
    panel.timer:close()
    panel = nil
    vim.api.nvim_del_augroup_by_id(group)
  end, buffer)
  return { buffer = buffer, timer = assert(vim.uv.new_timer()), lines = {}, wanted = {} }
end

--- Shows the kernel of this name in a buffer, or with no name the one at the cursor.
function M.show(source, kernel)
  panel = panel or new_panel()
  local here = { uri = vim.uri_from_bufnr(source), line = vim.fn.line('.') - 1 }
  panel.source, panel.cursor = source, here
  panel.wanted = { uri = here.uri, kernel = kernel, line = not kernel and here.line or nil }
  if vim.fn.bufwinid(panel.buffer) == -1 then
    local width = math.min(WIDTH, math.floor(vim.o.columns / 2))
    local own = vim.wo[vim.api.nvim_open_win(panel.buffer, false, { split = 'right', width = width })][0]
    own.number, own.relativenumber, own.foldenable, own.signcolumn, own.list = false, false, false, 'no', false
    own.wrap, own.linebreak, own.breakindent, own.winfixwidth = true, true, true, true
    own.winbar = '%#Comment#Enter follows a row or a [button]. q closes.'
  end
  refresh(false)
end

return M
