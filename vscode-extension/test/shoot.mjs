// node shoot.mjs CHROMIUM PORT WORKSPACE FOLDER
// Takes the manual's screenshots of VS Code. tests/editors/screenshots.py runs it.
import { setTimeout } from "node:timers/promises";

import { inWorkbench } from "./workbench.mjs";

const [executablePath, port, workspace, folder] = process.argv.slice(2);
const view = { viewport: { width: 1280, height: 640 }, deviceScaleFactor: 1.5 };
const OUT_OF_THE_WAY = [20, 450];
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
  await code.treeItem(/^kernels\.ptx/).click();
  await code.status(/· exact/).waitFor();
  await code.expand("PTX Kernels");
  await code.run("Notifications: Clear All Notifications");
  await code.kernel("sgemm").click();
  await code.line(/entry.sgemm/).hover({ position: { x: 5, y: 5 } });
  for (let notches = 0; notches < 5; notches++) await code.page.mouse.wheel(0, -200);
  await code.page.mouse.move(...OUT_OF_THE_WAY);
  await inEachTheme(code, "vscode", () => code.openHover("per SM"));

  await code.run("ptxfit: Sweep Launch Bounds");
  await code.webview.getByText("No row is worth it").waitFor();
  await code.page.mouse.move(...OUT_OF_THE_WAY);
  await inEachTheme(code, "sweep");

  await code.run("View: Close Editor Group");
  await code.press("Control+B");
  await code.run("ptxfit: Show Machine Code");
  await code.line(/Machine.code/).waitFor();
  await code.goTo("233:6");
  await code.page.mouse.move(0, 0);
  await inEachTheme(code, "machine-code", () => code.openHover("FFMA"));

  await code.run("View: Close All Editors");
  await code.press("Control+P");
  await code.keyboard.type("sgemm.cu");
  await code.choice("sgemm.cu").click();
  await code.line(/[^~\d]\d+\sregs/).waitFor();
  await code.goTo("37");
  await code.goTo("7:3");
  await code.page.mouse.move(0, 0);
  await inEachTheme(code, "cuda", () => code.openMenu("kThreads, 6"));
});
