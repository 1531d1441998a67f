// node drive.mjs CHROMIUM PORT HOME SERVER SCREENSHOT
// Goes through the extension from a first start with no server and no CUDA toolkit,
// and prints what it shows as JSON.
import { readFile, symlink, writeFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";

import { inWorkbench, textOf } from "./workbench.mjs";

const [executablePath, port, home, server, failureShot] = process.argv.slice(2);
const workspace = `${home}/workspace`;
const seen = {};

async function startWithNoServer(code) {
  await code.treeItem(/^transpose\.ptx/).click();
  const install = code.page.getByRole("button", { name: "Install Without NVIDIA's Tools" });
  await install.waitFor();
  const load = code.line(/ld\.param\.u32/);
  await load.getByText("ld", { exact: true }).waitFor();
  seen.colours = await load.evaluate((line) =>
    [...line.querySelectorAll("span > span")].map((each) => [
      each.textContent.trim(),
      getComputedStyle(each).color,
    ]),
  );
  seen.trust = await textOf(code.page.locator(".statusbar-item[id*=workspaceTrust]").first());
  await install.click();
  await code.status(/installing/).click();
  await code.page.locator(".panel .monaco-editor").waitFor();
  seen.offersWhileInstalling = await install.count();
  await code.press("Control+J");
  seen.estimated = await textOf(code.line(/~\d+\sregs/));
}

async function doWithoutTheToolkit(code) {
  seen.advice = await code.status(/estimated/).getAttribute("aria-label");
  await code.clickLens("Details");
  await code.section("registers").getByText("The peak is at").waitFor();
  seen.panelWithoutTools = await textOf(code.webview.locator("main"));
  await code.run("ptxfit: Install NVIDIA's Tools");
  seen.opened = await textOf(code.line(/[^~\d]\d+\sregs/));
  seen.lens = await textOf(code.lens("limited by"));
  seen.status = await textOf(code.status(/· exact/));
  await code
    .section("inputs")
    .getByText(/ptxas 13/)
    .waitFor();
  await code.run("View: Close Editors in Other Groups");
}

// A terminal needs trust, so this comes last.
async function useTheCommand(code) {
  await code.run("Terminal: Create New Terminal");
  await code.page.getByRole("button", { name: "Trust Folder & Continue" }).click();
  await code.page.locator(".terminal-wrapper").click();
  await code.page.locator(".xterm-helper-textarea:focus").waitFor({ state: "attached" });
  await code.keyboard.type("ptxfit --version > ../version 2>&1; exit\n");
  await code.page.locator(".terminal-wrapper").waitFor({ state: "hidden" });
  seen.version = await readFile(`${home}/version`, "utf8");
}

async function hoverAndEdit(code) {
  await code.warning.waitFor();
  await code.goTo("16:20");
  seen.hover = await code.measureHover("per SM");

  await code.goTo("21");
  await code.press("Shift+End");
  await code.keyboard.type(".maxntid 256");
  await code.line(/[^~\d]\d+\sregs.*50%/).waitFor();
  await code.warning.waitFor({ state: "detached" });
  await code.goTo("16:20");
  seen.hoverWithNoWarning = await code.measureHover("per SM");

  await writeFile(`${workspace}/.vscode/settings.json`, '{ "ptxfit.gpus": ["RTX 4090"] }');
  await code.lens("on RTX 4090").waitFor();
  await code.warning.waitFor();
}

async function completeAndDeclare(code) {
  await code.goTo("29");
  const suggestion = code.page.locator(".suggest-widget .monaco-list-row", { hasText: ".wide" });
  await code.keyboard.type("mul.wi");
  seen.completion = await code.textAfter(() => code.press("Control+Space"), suggestion);
  await code.press("Tab");
  await code.keyboard.type(".u32 %rd60, 2, 3;");
  await code.page.locator(".squiggly-error").first().waitFor();
  seen.widen = await code.openMenu("Widen");
  await code.chooseAction("Widen");
  seen.widened = await textOf(code.line(/%rd<61>/));
  await code.page.locator(".squiggly-error").waitFor({ state: "detached" });
}

async function pick(code, gpu) {
  await code.status(/exact/).click();
  await code.choice("Compare several").waitFor();
  await code.search(gpu);
  await code.choice(gpu).click();
  await code.choice("Until this window closes").click();
}

async function pickAndRestart(code) {
  await pick(code, "H200");
  await code.lens("on H200").waitFor();
  seen.picked = await textOf(code.status(/H200 · exact/));

  await symlink(server, `${home}/.local/bin/ptxfit-server`);
  await code.run("ptxfit: Restart Server");
  await code.run("ptxfit: Show Log");
  // The log wraps wherever the path's length has it.
  await code.page.waitForFunction(() =>
    [...document.querySelectorAll(".panel .view-line")]
      .sort((one, other) => one.offsetTop - other.offsetTop)
      .map((line) => line.textContent)
      .join("")
      .includes("/.local/bin/ptxfit-server"),
  );
  await code.press("Control+J");

  await code.treeItem(/^sgemm\.ptx/).click();
  await code.line(/sgemm.*[^~\d]\d+\sregs/).waitFor();
  await code.lens("on H200").waitFor();
}

async function compareSeveral(code) {
  await code.status(/H200/).click();
  await code.choice("Compare several").click();
  await code.page.getByText("Which GPUs should be compared?").waitFor();
  for (const gpu of ["L40S", "RTX 3090"]) {
    await code.search(gpu);
    await code.choice(gpu).click();
  }
  await code.page.getByRole("button", { name: "OK" }).click();
  await code.choice("Until this window closes").click();
  seen.compared = await textOf(code.status(/3090.* exact/));
  await code.goTo("17:18");
  seen.hoverOfSeveral = await code.measureHover("Details of 2 GPUs");
  await code.status(/3090/).click();
  await code.choice("Clear the pick").click();
  await code.lens("on RTX 4090").waitFor();
}

const cursorAt = (code, line) =>
  code.page.locator(".statusbar-item", { hasText: `Ln ${line},` }).waitFor();

async function useThePanel(code) {
  await code.goTo("17:18");
  await code.openHover("per SM");
  await code.hover("per SM").getByText("Details").click();
  const profile = code.webview.locator(".profile");
  await code.section("registers").getByText("(nvdisasm").waitFor();
  const chart = code.section("occupancy").locator("figure").first();
  await chart.locator(".area").hover({ position: { x: 20, y: 20 } });
  seen.underThePointer = await textOf(chart.locator(".readout"));

  await profile.locator(".area").focus();
  await code.press("ArrowLeft");
  const [, before] = /line (\d+)/.exec(await textOf(profile.locator(".readout")));
  await code.press("Enter");
  await cursorAt(code, before);
  await profile.locator(".area").hover({ position: { x: 40, y: 40 } });
  const [, pointedAt] = /line (\d+)/.exec(await textOf(profile.locator(".readout")));
  await profile.locator(".area").click({ position: { x: 40, y: 40 } });
  await cursorAt(code, pointedAt);

  await code.goTo("17:18");
  await code.clickLens("Peak");
  await cursorAt(
    code,
    /line (\d+)/.exec(await textOf(code.section("registers").getByText("The peak is at")))[1],
  );
}

async function sweep(code) {
  await code.goTo("17:18");
  await code.clickLens("Sweep");
  const row = code.section("sweep").locator("tbody", { hasText: "minnctapersm 4" });
  seen.row = await textOf(row);
  await pick(code, "H200");
  await code.section("sweep").getByText("On H200").waitFor();
  seen.rowOnAnotherGpu = await textOf(row);
  await row.getByRole("button").click();
  seen.swept = await textOf(code.line(/4\sblocks/));
  seen.panelAfterSweep = await textOf(code.webview.locator(".figures", { hasText: /^64/ }));
  await code.line(/\.entry/).click({ position: { x: 5, y: 5 } });
  await code.run("View: Close Editors in Other Groups");
}

async function setTheBlockSize(code) {
  await code.run("ptxfit: Set Block Size");
  await code.choice("128 threads").waitFor();
  await code.search("512");
  await code.choice("as typed").click();
  await code.choice("All kernels").click();
  seen.unusedSize = await textOf(code.status(/512/));

  await code.run("ptxfit: Set Block Size");
  seen.size = await textOf(code.choice("128 threads"));
  await code.choice("128 threads").click();
  await code.choice("This kernel").click();
  await code.line(/ptxfit:\sthreads=128/).waitFor();
  seen.sized = await textOf(code.line(/8\sblocks/));
}

// The texts of the lines that are marked, in the PTX and in its machine code.
const markedLines = (code) =>
  code.page.evaluate(() =>
    [...document.querySelectorAll(".editor-group-container")].map((group) =>
      [...group.querySelectorAll(".view-overlays [class*=TextEditorDecorationType]")]
        .map((mark) => mark.parentElement.style.top)
        .map((top) => [...group.querySelectorAll(".view-line")].find((l) => l.style.top === top))
        .map((line) => line?.textContent)
        .join(),
    ),
  );

async function marksWith(code, ptx, machine) {
  for (let tries = 0; tries < 600; tries++) {
    const marked = await markedLines(code);
    if (ptx.test(marked[0]) && machine.test(marked[1])) return marked;
    await setTimeout(100);
  }
  throw new Error(`The marks are on ${JSON.stringify(await markedLines(code))}`);
}

async function seeMachineCode(code) {
  await code.treeItem(/^saxpy\.ptx/).click();
  await code.line(/saxpy.*[^~\d]\d+\sregs/).waitFor();
  await code.goTo("46:6");
  seen.instruction = await code.openHover("FFMA");
  await code.press("Escape");
  seen.truePeak = await textOf(code.line(/peak:.*nvdisasm/));
  await code.run("ptxfit: Show Machine Code");
  seen.topOfTheListing = await textOf(code.line(/^\/\/\ssaxpy\son/));
  seen.roomAfterThePeak = await code.roomAfter(/\[peak\]/);
  await code.goTo("46:7");
  seen.fromPtx = await marksWith(code, /fma/, /FFMA/);
  await code.line(/STG/).click({ position: { x: 5, y: 5 } });
  seen.fromCode = await marksWith(code, /st\.global/, /STG/);

  await code
    .line(/fma\.rn/)
    .first()
    .click({ position: { x: 5, y: 5 } });
  await code.goTo("46:5");
  await code.press("Shift+End");
  await code.keyboard.type("max.f32 %f4, %f2, %f3;");
  seen.followed = await marksWith(code, /max/, /FMNMX/);
}

// A hint that was replaced under the mouse has no tooltip until a scroll brings new hints.
async function pointAtThePeak(code) {
  await code.page.mouse.move(0, 0);
  for (const number of [1, 573]) {
    await code.goTo(number);
    await setTimeout(1000);
  }
  await code.line(/peak:/).getByText(/peak:/).hover();
}

async function hoverThePeak(code) {
  seen.peak = await code.textAfter(() => pointAtThePeak(code), code.hover("Register peak"));
  await code.page.mouse.move(0, 0);
}

await inWorkbench({ executablePath, port, workspace, failureShot }, async (code) => {
  for (const step of [
    startWithNoServer,
    doWithoutTheToolkit,
    hoverAndEdit,
    completeAndDeclare,
    pickAndRestart,
    compareSeveral,
    useThePanel,
    hoverThePeak,
    sweep,
    setTheBlockSize,
    seeMachineCode,
    useTheCommand,
  ]) {
    await step(code);
    console.error(`${step.name} is done at ${Math.round(process.uptime())} s`);
  }
  seen.popups = await code.popups();
  console.log(JSON.stringify(seen));
});
