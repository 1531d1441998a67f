// node shoot.mjs CHROMIUM PORT WORKSPACE FOLDER
// Takes the manual's screenshots of VS Code. tests/editors/screenshots.py runs it.
import { setTimeout } from "node:timers/promises";

import { inWorkbench } from "./workbench.mjs";

const [executablePath, port, workspace, folder] = process.argv.slice(2);
const view = { viewport: { width: 1280, height: 800 }, deviceScaleFactor: 1.25 };
const OUT_OF_THE_WAY = [20, 600];
const failureShot = process.env.PTXFIT_SCREENSHOT ?? `${folder}/failure.png`;

async function inEachTheme(code, name, prepare) {
  for (const [colorScheme, marker] of Object.entries({ light: "vs", dark: "vs-dark" })) {
    await code.page.emulateMedia({ colorScheme });
    await code.page.locator(`.monaco-workbench.${marker}`).waitFor();
    await prepare?.();
    await setTimeout(1500);
    await code.page.screenshot({ path: `${folder}/${name}-${colorScheme}.png` });
    await code.press("Escape");
  }
}

await inWorkbench({ executablePath, port, workspace, view, failureShot }, async (code) => {
  await code.page.locator(".activitybar .codicon-chip").click();
  await code.kernel(/^\s*sgemm\s*$/).click();
  await code.status(/· exact/).waitFor();
  await code.lens(/limited by registers$/).waitFor();
  await code.run("Notifications: Clear All Notifications");
  await code.page.mouse.move(...OUT_OF_THE_WAY);
  await inEachTheme(code, "vscode", () => code.openHover("per SM"));
  await inEachTheme(code, "cuda", () => code.openMenu("kThreads, 6"));

  await code.clickLens("Details");
  await code.section("registers").getByText("(nvdisasm").waitFor();
  await code.page.mouse.move(...OUT_OF_THE_WAY);
  await inEachTheme(code, "panel");

  await code.run("View: Close All Editor Groups");
  await code.kernel(/~\d+ regs · sgemm/).click();
  await code.press("Control+B");
  await code.status(/· exact/).waitFor();
  await code.clickLens("Machine code");
  await code
    .line(/Line.Offset/)
    .first()
    .waitFor();
  await code.line(/entry.sgemm/).click({ position: { x: 5, y: 5 } });
  await code.goTo("233:6");
  await code.page.mouse.move(0, 0);
  await inEachTheme(code, "machine-code", () => code.openHover("FFMA"));
});
