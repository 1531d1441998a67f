// node drive.mjs CHROMIUM PORT HOME SERVER SCREENSHOT
// Goes through the extension from a first start with no server, and prints what it shows as JSON.
import { symlink, writeFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";

import { inWorkbench, textOf } from "./workbench.mjs";

const [executablePath, port, home, server, failureShot] = process.argv.slice(2);
const workspace = `${home}/workspace`;
const seen = {};

async function startWithNoServer(code) {
  await code.treeItem(/^transpose\.ptx/).click();
  const install = code.page.getByRole("button", { name: "Install Without ptxas" });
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
  seen.opened = await textOf(code.line(/[^~\d]\d+\sregs/));
  seen.status = await textOf(code.status(/· exact/));
}

async function hoverAndEdit(code) {
  await code.warning.waitFor();
  await code.goTo("16:20");
  seen.hover = await code.openHover("per SM");
  const chart = code.hover("per SM").locator("img");
  seen.chartHeight = await chart.evaluate((image) =>
    image.decode().then(() => image.naturalHeight),
  );
  await code.press("Escape");

  await code.goTo("21");
  await code.press("Shift+End");
  await code.keyboard.type(".maxntid 256");
  seen.edited = await textOf(code.line(/[^~\d]\d+\sregs.*50%/));
  await code.warning.waitFor({ state: "detached" });
  await code.goTo("16:20");
  await code.openHover("per SM");
  seen.hoverOverflow = await code
    .hover("per SM")
    .locator(".monaco-hover-content")
    .evaluate((content) => content.scrollHeight - content.clientHeight);
  await code.press("Escape");

  await writeFile(`${workspace}/.vscode/settings.json`, '{ "ptxfit.gpus": ["RTX 4090"] }');
  seen.configured = await textOf(code.line(/4090/));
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

async function pickAndRestart(code) {
  await code.status(/4090/).click();
  await code.page.locator(".quick-input-widget input").fill("H200");
  await code.choice("H200").click();
  await code.line(/on\sH200/).waitFor();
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
  seen.restarted = await textOf(code.line(/sgemm.*[^~\d]\d+\sregs/));
  await code.status(/H200/).click();
  await code.choice("Clear the pick").click();
  await code.line(/sgemm.*[^~\d]\d+\sregs.*4090/).waitFor();
}

async function fixAndSweep(code) {
  await code.expand("PTX Kernels");
  seen.kernel = await textOf(code.kernel("sgemm").filter({ hasText: /[^~\d]\d+ regs/ }));
  await code.kernel("sgemm").click();
  await code.page.locator(".statusbar-item", { hasText: "Ln 17, Col 17" }).waitFor();
  seen.fix = await code.openMenu("minnctapersm 3:");
  await code.chooseAction("minnctapersm 3:");
  seen.fixed = await textOf(code.line(/spilled/));

  await code.openMenu("Sweep");
  await code.chooseAction("Sweep");
  const row = code.webview.locator("tbody", { hasText: "minnctapersm 4" });
  seen.row = await textOf(row);
  await row.getByRole("button").click();
  seen.swept = await textOf(code.line(/4\sblocks/));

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
    hoverAndEdit,
    completeAndDeclare,
    pickAndRestart,
    hoverThePeak,
    fixAndSweep,
    seeMachineCode,
  ]) {
    await step(code);
    console.error(`${step.name} is done`);
  }
  seen.popups = await code.popups();
  console.log(JSON.stringify(seen));
});
