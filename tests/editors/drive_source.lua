-- nvim --clean --headless -n -l drive_source.lua REPOSITORY, beside plain.py, k.cu, other.cu and matmul.py
-- Prints what Neovim shows after each step, as JSON.
vim.opt.rtp:prepend(arg[1])
require('ptxfit').setup({ settings = { compileCuda = true } })

local seen = {}

local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 5), 'Never came: ' .. what)
end

local function hint(pattern)
  local function find()
    local labels = vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):map(function(each) return each.inlay_hint.label end)
    return labels:find(function(label) return label:find(pattern) end)
  end
  wait_for(pattern, find)
  return find()
end

local function codes()
  local warnings = vim.diagnostic.get(0, { severity = { min = vim.diagnostic.severity.WARN } })
  return vim.tbl_map(function(each) return each.code end, warnings)
end

vim.cmd.edit('plain.py')
vim.wait(200)
seen.clients_for_plain_python = #vim.lsp.get_clients({ _uninitialized = true })

vim.cmd.edit('k.cu')
hint('^%d+ regs · %d')
seen.opened = codes()
vim.cmd('silent %s/N = 40/N = 62/')
hint('^%d+ regs · 3 blocks/SM')
seen.crossed = codes()
vim.fn.cursor(1, 18)
vim.lsp.buf.code_action({ apply = true, filter = function(each) return each.title:find('(256, 4):', 1, true) end })
hint('^64 regs · 4 blocks/SM')
seen.fixed, seen.head = codes(), vim.fn.getline(1)
seen.taken_over = { vim.bo.omnifunc, vim.bo.tagfunc, #vim.lsp.get_clients({ bufnr = 0, method = 'textDocument/rename' }) }

vim.lsp.start({ name = 'clangd', cmd = { 'clangd', '--log=error' } })
wait_for('clangd', function() return vim.lsp.get_clients({ bufnr = 0, method = 'textDocument/rename' })[1] end)

local function panel_has(pattern)
  wait_for(pattern, function()
    local buffer = vim.fn.bufnr('ptxfit://kernel')
    seen.panel = buffer > 0 and table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), '\n') or ''
    return seen.panel:find(pattern)
  end)
end

local function press_enter_on(pattern)
  vim.api.nvim_set_current_win(vim.fn.bufwinid('ptxfit://kernel'))
  assert(vim.fn.search(pattern, 'w') > 0, pattern)
  vim.cmd.normal(vim.keycode('<CR>'))
end

vim.cmd.PtxfitDetails()
panel_has('64 registers · 4 blocks per SM.*The peak is at line %d+: %d+ live')
press_enter_on('▇ peak')
seen.peak_by_panel = { vim.fn.expand('%:t'), vim.fn.line('.') }
vim.fn.cursor(1, 1)
vim.cmd.PtxfitPeak()
wait_for('the peak', function() return vim.fn.line('.') > 1 end)
seen.peak_by_command = { vim.fn.expand('%:t'), vim.fn.line('.') }

vim.ui.select = function(items, _, answer) answer(items[2], 2) end
vim.cmd.PtxfitGpu('RTX 4090')
panel_has("On RTX 4090.*the project's settings")
vim.fn.append('$', '__global__ void added(float *p) { *p = 1; }')
vim.api.nvim_exec_autocmds('TextChanged', { buffer = 0 })
hint('^%d%d? regs · 6 blocks/SM')
vim.fn.cursor(vim.fn.line('$'), 1)
vim.api.nvim_exec_autocmds('CursorMoved', { buffer = 0 })
panel_has('^added')

vim.cmd('PtxfitKernels! .cu')
wait_for('the list', function() return vim.bo.filetype == 'qf' end)
seen.listed = vim.fn.getline(1, '$')
vim.cmd('cclose | wincmd t | only')

vim.fn.cursor(7, 1)
vim.cmd.PtxfitPtx()
wait_for('the PTX', function() return vim.bo.filetype == 'ptx' end)
seen.ptx = vim.fn.getline('.')
hint('^%d+ regs · 4 blocks/SM')
seen.ptx_takes_tags = vim.bo.tagfunc ~= ''

vim.cmd.edit('matmul.py')
seen.triton = hint('regs')
io.write(vim.json.encode(seen))
