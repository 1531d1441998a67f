-- nvim --clean --headless -n -l drive_neovim.lua REPOSITORY transpose.ptx sgemm.ptx
-- Prints what Neovim shows after each step, as JSON.
vim.opt.rtp:prepend(arg[1])
require('ptxfit').setup()
vim.cmd.edit(arg[2])

local seen = { messages = {} }
vim.notify = function(message) table.insert(seen.messages, message) end

-- The worst moment for a redraw is just before new hints come.
local take_hints = vim.lsp.handlers['textDocument/inlayHint']
vim.lsp.handlers['textDocument/inlayHint'] = function(...)
  vim.cmd('redraw!')
  return take_hints(...)
end

local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 5), 'Never came: ' .. what)
end

local function drawn(namespace, kind)
  vim.cmd.redraw()
  local texts = {}
  for name, id in pairs(vim.api.nvim_get_namespaces()) do
    local marks = name:find(namespace) and vim.api.nvim_buf_get_extmarks(0, id, 0, -1, { details = true })
    for _, mark in ipairs(marks or {}) do
      for _, chunk in ipairs(vim.iter(mark[4][kind] or {}):flatten(math.huge):totable()) do
        table.insert(texts, chunk)
      end
    end
  end
  return table.concat(texts, ' ')
end

local function request(method, more)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  return client:request_sync(method, vim.tbl_extend('force', params, more or {}), 60000, 0).result
end

local function once(hint_text, warnings)
  vim.fn.search([[\.entry \zs]])
  wait_for(hint_text, function()
    local hints = drawn('inlayhint', 'virt_text') .. drawn('ptxfit.lenses', 'virt_lines')
    local is_exact = hints:find(' %d+ regs')
    return is_exact and hints:find(hint_text, 1, true) and #vim.diagnostic.get(0) == warnings
  end)
  local codes = vim.tbl_map(function(each) return each.code end, vim.diagnostic.get(0))
  return { hover = request('textDocument/hover').contents.value, codes = codes }
end

local function act(title)
  local function filter(action) return action.title:find(title, 1, true) end
  vim.lsp.buf.code_action({ apply = true, filter = filter })
end

local function has_line(pattern)
  return function() return vim.fn.search(pattern, 'nw') > 0 end
end

seen.opened = once('4 blocks/SM', 1)
seen.warning = drawn('virtual_lines', 'virt_lines')
vim.cmd([[silent %s/\.maxntid 128/\/* é😀 *\/ .maxntid 256/]])
seen.edited = once('50%', 0)

local client = vim.lsp.get_clients({ bufnr = 0 })[1]
client.settings = { ptxfit = { gpus = { 'RTX 4090' } } }
client:notify('workspace/didChangeConfiguration', { settings = client.settings })
seen.configured = once('on RTX 4090', 1)

vim.fn.setline(29, '/* é😀 */ mov.u64 %rd60, transpose_param_0;')
wait_for('the error', function() return #vim.diagnostic.get(0, { lnum = 28 }) > 0 end)
vim.fn.cursor(29, 1)
act('Widen')
wait_for('the wider range', has_line('%rd<61>'))
vim.fn.search('transpose_param_0')
vim.lsp.buf.rename('out')
wait_for('the new name', has_line([[\[out\];]]))
seen.renamed = vim.fn.getline(29)
wait_for('colours', function()
  local token = (vim.lsp.semantic_tokens.get_at_pos(0, 28, #seen.renamed - 3) or {})[1]
  return token and token.type == 'parameter'
end)
wait_for('folds', function() return vim.fn.foldlevel(29) > 0 end)
vim.fn.cursor(29, 1)
vim.fn.search([[mov\.\zs]])
seen.completions = vim.tbl_map(function(each) return each.label end, request('textDocument/completion').items)

vim.cmd.edit({ arg[3], bang = true })
seen.heavy = once('2 blocks/SM', 1)
local function true_peak()
  return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):find(function(hint)
    return hint.inlay_hint.label:find('peak.*nvdisasm')
  end)
end
wait_for('the true peak', true_peak)
local peak = { line = true_peak().inlay_hint.position.line, character = 1 }
seen.peak = request('textDocument/hover', { position = peak }).contents.value
act('Apply .minnctapersm 3:')
seen.bounded = once('B spilled', 1)

-- Stands in for the person who answers the sweep's question.
local function choose(titles)
  seen.choices = titles
  return 1
end
vim.ui.select = function(items, options, answer)
  answer(items[choose(vim.tbl_map(options.format_item, items))])
end
vim.fn.inputlist = function(lines) return choose(vim.list_slice(lines, 2)) end
act('Sweep')
seen.swept = once('4 blocks/SM', 1)

-- The lines that are marked in the PTX and in its machine code, once the cursor has moved.
local function marked_after(pattern)
  local id = vim.api.nvim_get_namespaces()['ptxfit.machine_code']
  vim.fn.search(pattern)
  vim.api.nvim_exec_autocmds('CursorMoved', { buffer = 0 })
  return vim.tbl_map(function(window)
    local buffer = vim.api.nvim_win_get_buf(window)
    return vim.tbl_map(function(mark)
      return vim.api.nvim_buf_get_lines(buffer, mark[2], mark[2] + 1, true)[1]
    end, vim.api.nvim_buf_get_extmarks(buffer, id, 0, -1, {}))
  end, vim.api.nvim_list_wins())
end

wait_for('the spills', function()
  return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):any(function(hint)
    return hint.inlay_hint.label:find('spill store')
  end)
end)
act('machine code')
wait_for('the split', function() return #vim.api.nvim_list_wins() == 2 end)
seen.top_of_the_listing = { vim.fn.line('w0', vim.api.nvim_list_wins()[2]), vim.wo[vim.api.nvim_list_wins()[2]].winbar }
seen.from_ptx = marked_after([[bar\.sync]])
vim.cmd('silent %s/bar\\.sync.*/membar.gl;/')
vim.api.nvim_exec_autocmds('TextChanged', { buffer = 0 })
seen.after_edit = marked_after('membar')
vim.cmd.wincmd('l')
wait_for('the new code', has_line('MEMBAR'))
vim.cmd('edit!')
seen.from_code = marked_after('STG')
vim.cmd.wincmd('h')
vim.cmd('tab split')
act('machine code')
wait_for('a split in this tab', function() return #vim.api.nvim_tabpage_list_wins(0) == 2 end)
vim.cmd('tabonly | only')

vim.cmd('silent checkhealth ptxfit')
wait_for('the health report', has_line('ptxas'))
seen.health = table.concat(vim.fn.getline(1, '$'), '\n')
io.write(vim.json.encode(seen))
