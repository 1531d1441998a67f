-- nvim --clean --headless -n -l drive_source.lua REPOSITORY, beside plain.py, k.cu and matmul.py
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

vim.fn.cursor(7, 1)
vim.cmd.PtxfitPtx()
wait_for('the PTX', function() return vim.bo.filetype == 'ptx' end)
seen.ptx = vim.fn.getline('.')
hint('^64 regs · 4 blocks/SM')
seen.ptx_takes_tags = vim.bo.tagfunc ~= ''

vim.cmd.edit('matmul.py')
seen.triton = hint('regs')
io.write(vim.json.encode(seen))
