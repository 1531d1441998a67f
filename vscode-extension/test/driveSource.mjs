// node driveSource.mjs CHROMIUM PORT HOME NVCC_RUNS SCREENSHOT
// Goes through Python and CUDA files, the last beside clangd, and prints what the extension shows as JSON.
import { existsSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

import { inWorkbench, textOf } from "./workbench.mjs";

const [executablePath, port, home, nvccRuns, failureShot] = process.argv.slice(2);
const seen = {};

// While the workbench starts, a click can be lost.
const open = (code, name, line) =>
  code.textAfter(() => code.treeItem(name).dblclick(), code.line(line));

async function openPython(code) {
  await open(code, /^plain\.py/, /def\splain/);
  // Once a command has run, the extension is surely awake.
  await code.textAfter(
    () => code.run("ptxfit: Show Log"),
    code.page.locator(".panel .monaco-editor"),
  );
  await setTimeout(1000);
  seen.startedForPlainPython = existsSync(`${home}/started`);
  await code.press("Control+J");

  await open(code, /^matmul\.py/, /def\smatmul/);
  seen.triton = await textOf(code.line(/\sregs/));
  await code.goTo("10:7");
  seen.variants = await code.measureHover("3 variants");
}

async function takeTheMachinesGpu(code) {
  await code.run("Notifications: Show Notifications");
  await code.page.getByRole("button", { name: "Use A100" }).click();
  await code.choice("Save to ptxfit.toml").click();
  await code.lens("on A100").waitFor();
  await code.press("Escape");
}

async function trust(code) {
  await open(code, /^k\.cu/, /__global__/);
  seen.untrusted = await code.status(/no figures/).getAttribute("aria-label");
  seen.compiledUntrusted = existsSync(nvccRuns);
  await code.run("Workspaces: Manage Workspace Trust");
  await code.page
    .getByRole("button", { name: /^Trust/ })
    .first()
    .click();
  await code.page.getByText("You trust this folder").waitFor();
  await code.run("View: Close All Editors");
  await open(code, /^k\.cu/, /__global__/);
  await code.line(/(?<![~\d])\d+\sregs\s·\s\d/).waitFor();
  await code.goTo("1:18");
  seen.hover = await code.measureHover("warps resident");
}

async function crossAStepAndFixIt(code) {
  await code.goTo("2:23");
  await code.press("Delete", "Delete");
  await code.keyboard.type("62");
  await code.line(/(?<![~\d])\d+\sregs\s·\s3\sblocks/).waitFor();
  await code.warning.waitFor();
  await code.goTo("1:18");
  seen.warning = await code.openHover("Occupancy is");
  await code.press("Escape");
  await code.openMenu("__launch_bounds__(256, 4):");
  await code.chooseAction("__launch_bounds__(256, 4):");
  seen.fixed = await textOf(code.line(/(?<![~\d])64\sregs\s·\s\d/));
  await code.goTo("1:45");
  const hover = await code.openHover("4 blocks per SM");
  if (hover.includes("Occupancy is")) throw new Error(`The warning has stayed: ${hover}`);
  await code.press("Escape");
}

async function seePtxAndBreakIt(code) {
  await code.goTo("7");
  await code.run("ptxfit: Show PTX of This Line");
  await code
    .line(/st\.volatile/)
    .first()
    .waitFor();
  await code.press("Shift+End");
  seen.ptx = await code.page.locator(".editor-group-container.active").evaluate(async (group) => {
    await new Promise((resolve) => globalThis.setTimeout(resolve, 500));
    const { top } = group.querySelector(".selected-text").parentElement.style;
    const lines = [...group.querySelectorAll(".view-line")];
    return lines.find((line) => line.style.top === top).textContent.replace(/\s+/g, " ");
  });
  await code.press("Control+W");

  await code.goTo("3");
  await code.keyboard.type("oops ");
  await code.page.locator(".statusbar-item[id*=ptxfit][aria-label*=oops]").waitFor();
  seen.stale = await textOf(code.line(/regs.*stale/));
  seen.launch = await textOf(code.line(/void\srun/));
  seen.errors = await code.page.locator(".squiggly-error").count();
}

async function goThroughTheView(code) {
  const compiled = () => readFileSync(nvccRuns, "utf8").includes("built.cu");
  await code.run("ptxfit: Show All Kernels");
  seen.worst = await textOf(code.kernel(/regs · tiles/));
  seen.staleRow = await textOf(code.kernel(/stale .* hold/));
  seen.iconOfABound = await code
    .kernel(/sharing/)
    .locator(".custom-view-tree-node-item-icon")
    .getAttribute("class");
  seen.compiledUnasked = compiled();

  await code.run("ptxfit: Filter Kernels");
  await code.search("tiles");
  await code.press("Enter");
  seen.filtered = await textOf(code.page.getByText(/with “tiles”/));
  await code.kernel(/regs · tiles/).click();
  await code.line(/(?<![~\d])\d+\sregs.*25%\s*__global__/).waitFor();
}

// The header is C++ to VS Code, so clangd has it too, and hints are cut at 43 characters.
async function workBesideClangd(code) {
  const symbolOfClangd = code.page.locator(".monaco-breadcrumb-item .codicon-symbol-function");
  await symbolOfClangd.waitFor();
  seen.hintInAHeader = await textOf(code.line(/25%/));
  seen.roomAfterTheHint = await code.roomAfter(/25%/);
  await code.warning.first().waitFor();
  seen.besideClangd = await code.measureHover("Details of 2 instances");
  await code.run("Change Language Mode");
  await code.search("CUDA");
  await code.choice("CUDA C++").click();
  await symbolOfClangd.waitFor({ state: "detached" });
  await code.line(/(?<![~\d])\d+\sregs.*25%\s*__global__/).waitFor();
  seen.hoverOfATemplate = await code.measureHover("Details of 2 instances");
  await code.clickLens("Details");
  await code.section("instances").getByRole("radio").first().focus();
  await code.press("ArrowDown");
  await code.webview.locator("h1", { hasText: "tiles<8>" }).waitFor();
  await code.line(/__global__.*last/).click();
  await code.webview.locator("h1", { hasText: "last" }).waitFor();
  seen.asText = await textOf(code.section("inputs"));
  seen.elementsFromFlags = await code.webview.locator("main i").count();

  await code.press("F1");
  await code.search("#sharing");
  seen.symbol = await textOf(code.choice("blocks/SM"));
  await code.press("Escape");
}

const workspace = `${home}/workspace`;
await inWorkbench({ executablePath, port, workspace, failureShot }, async (code) => {
  for (const step of [
    openPython,
    takeTheMachinesGpu,
    trust,
    crossAStepAndFixIt,
    seePtxAndBreakIt,
    goThroughTheView,
    workBesideClangd,
  ]) {
    await step(code);
    console.error(`${step.name} is done at ${Math.round(process.uptime())} s`);
  }
  seen.popups = await code.popups();
  console.log(JSON.stringify(seen));
});
