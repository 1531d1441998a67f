-- Draws what a kernel's hint leaves out on a line above it. Neovim 0.11 would put a code lens at the
-- end of the line, which is often out of sight.
local requests = require('ptxfit.requests')

local M = {}

local SETTLE_MS = 300
local lines = vim.api.nvim_create_namespace('ptxfit.lenses')

local function draw(buffer, lens)
  local row = lens.range.start.line
  if row < vim.api.nvim_buf_line_count(buffer) then
    -- Neovim shows no line above the first.
    local mark = { id = row + 1, virt_lines = { { { lens.command.title, 'Comment' } } }, virt_lines_above = row > 0 }
    vim.api.nvim_buf_set_extmark(buffer, lines, row, 0, mark)
  end
end

local function is_in_view(buffer, lens)
  return vim.iter(vim.fn.win_findbuf(buffer)):any(function(window)
    local line = lens.range.start.line + 1
    return vim.fn.line('w0', window) <= line and line <= vim.fn.line('w$', window)
  end)
end

function M.attach(buffer)
  local group = vim.api.nvim_create_augroup('ptxfit.lenses.' .. buffer, {})
  local timer, unworded = assert(vim.uv.new_timer()), {}

  -- In a file of very many kernels, the server words a lens only when it is asked for that one.
  local function word_those_in_view()
    local client, own = requests.client_of(buffer), unworded
    for row, lens in pairs(client and own or {}) do
      if is_in_view(buffer, lens) then
        own[row] = nil
        client:request('codeLens/resolve', lens, function(_, worded)
          if worded and own == unworded and vim.api.nvim_buf_is_loaded(buffer) then
            draw(buffer, worded)
          end
        end, buffer)
      end
    end
  end

  local function refresh()
    local client = requests.client_of(buffer)
    local tick = client and vim.b[buffer].changedtick
    local function take(_, lenses)
      if not (lenses and vim.api.nvim_buf_is_loaded(buffer) and tick == vim.b[buffer].changedtick) then
        return
      end
      unworded = {}
      vim.api.nvim_buf_clear_namespace(buffer, lines, 0, -1)
      -- A kernel's last lens has the facts. The others are links, for which there are commands.
      for _, lens in ipairs(lenses) do
        if lens.command then
          draw(buffer, lens)
        else
          unworded[lens.range.start.line] = lens
        end
      end
      word_those_in_view()
    end
    if client then
      client:request('textDocument/codeLens', { textDocument = vim.lsp.util.make_text_document_params(buffer) }, take, buffer)
    end
  end

  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, buffer = buffer, callback = callback })
  end
  on({ 'DiagnosticChanged', 'TextChanged' }, function() timer:start(SETTLE_MS, 0, vim.schedule_wrap(refresh)) end)
  on({ 'WinScrolled', 'BufWinEnter' }, word_those_in_view)
  on({ 'LspDetach', 'BufWipeout' }, function(event)
    local leaving = event.data and vim.lsp.get_client_by_id(event.data.client_id)
    if not leaving or leaving.name == 'ptxfit' then
      timer:close()
      vim.api.nvim_buf_clear_namespace(buffer, lines, 0, -1)
      vim.api.nvim_del_augroup_by_id(group)
    end
  end)
  refresh()
end

return M
