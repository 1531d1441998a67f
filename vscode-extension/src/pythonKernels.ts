// Whether Python has kernels, by its text alone. `lsp/ptxfit.lua` decides in the same way.

const JIT = /(?:^|\.)(?:triton|gluon)(?:\._?runtime(?:\.jit)?)?\.jit$/;
const IMPORT = /^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\([^()]*\)|.*)/gm;
const IMPORTED = /([\w.*]+)(?:\s+as\s+(\w+))?/g;
const ASSIGNMENT =
  /^[ \t]*(\w+)[ \t]*=[ \t]*(?:[\w.]*partial\(\s*)?([\w.]+)(\([ \t]*\w+[ \t]*[,)])?/gm;
const DECORATOR = /^[ \t]*@[ \t]*(?:[\w.]*partial\(\s*)?([\w.]+)/gm;
const CUDA_HEAD = /(?:__global__[^;]{0,200}?\bvoid|\bvoid\s+__global__)\s+[^\s;(][^;(]{0,200}\(/;

/** Whether it has CUDA C++ in a string, as for CuPy. */
export function hasCudaKernel(text: string): boolean {
  return CUDA_HEAD.test(text);
}

/** Whether it gives a function to the `jit` of Triton or Gluon, under any name. */
export function hasTritonKernel(text: string): boolean {
  if (!isOfTriton(text) || !text.includes("jit")) return false;
  const meanings = new Map<string, string>();
  const bind = (name: string, meaning: string) => {
    if (isOfTriton(meaning)) meanings.set(name, meaning);
  };
  const resolved = (dotted: string) => dotted.replace(/^\w+/, (top) => meanings.get(top) ?? top);
  const isJit = (dotted: string) => JIT.test(dotted) || JIT.test(resolved(dotted));

  for (const [, module, names = ""] of text.matchAll(IMPORT)) {
    for (const [, name = "", alias] of names.replace(/#.*/g, "").matchAll(IMPORTED)) {
      const own = name === "*" ? "jit" : name;
      bind(alias ?? own, module === undefined ? own : `${module}.${own}`);
    }
  }
  for (const [, name = "", value = "", givenAFunction] of text.matchAll(ASSIGNMENT)) {
    if (givenAFunction && isJit(value)) return true;
    bind(name, resolved(value));
  }
  return [...text.matchAll(DECORATOR)].some(([, name = ""]) => isJit(name));
}

function isOfTriton(text: string): boolean {
  return text.includes("triton") || text.includes("gluon");
}
