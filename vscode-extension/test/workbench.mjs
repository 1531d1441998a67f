// A running code-server, used through Chromium as a person would.
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

const OFFLINE = ["quic", "background-networking", "component-update", "sync"];
const TRIES = 20;

export const textOf = async (locator, options) =>
  (await locator.innerText(options)).replace(/\s+/g, " ");

/** Runs `use`. If that fails, `failureShot` shows where it stood. */
export async function inWorkbench({ executablePath, port, workspace, view, failureShot }, use) {
  const address = `http://127.0.0.1:${port}`;
  for (let tries = 0; tries < 200; tries++) {
    if (await fetch(`${address}/healthz`).catch(() => false)) break;
    await setTimeout(300);
  }
  const browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--no-first-run", ...OFFLINE.map((each) => `--disable-${each}`)],
  });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...view });
  page.setDefaultTimeout(120_000);
  try {
    await page.goto(`${address}/?folder=${encodeURIComponent(workspace)}`);
    await use(new Workbench(page));
  } catch (error) {
    await page.screenshot({ path: failureShot });
    throw error;
  } finally {
    await browser.close();
  }
}

class Workbench {
  constructor(page) {
    this.page = page;
    this.keyboard = page.keyboard;
    this.warning = page.locator(".squiggly-warning");
    this.webview = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  }

  line = (hasText) => this.page.locator(".view-line", { hasText });
  hover = (hasText) => this.page.locator(".monaco-hover", { hasText });
  action = (hasText) => this.page.locator(".action-widget .action", { hasText });
  choice = (hasText) => this.page.locator(".quick-input-list-row", { hasText }).first();
  status = (hasText) => this.page.locator(".statusbar-item[id*=ptxfit]", { hasText });
  kernel = (hasText) => this.page.getByRole("treeitem").filter({ hasText });
  lens = (hasText) => this.page.locator(".codelens-decoration a:visible", { hasText }).first();
  section = (key) => this.webview.locator(`section#${key}`);
  treeItem = (name) => this.page.getByRole("treeitem", { name });

  popups = () =>
    this.page.locator(".notification-toast:has(.codicon-error, .codicon-warning)").allInnerTexts();

  async press(...keys) {
    for (const key of keys) await this.keyboard.press(key);
  }

  async goTo(place) {
    await this.press("Control+G");
    await this.page.locator(".quick-input-widget input").fill(`:${place}`);
    await this.choice(/Go to line|to go to line/i).waitFor();
    await this.press("Enter");
  }

  async run(command) {
    await this.press("F1");
    await this.page.locator(".quick-input-widget input").fill(`>${command}`);
    await this.choice(command).click();
  }

  // VS Code drops a hover or a menu that is under way when it asks for hints or the light bulb
  // again, and does not bring it back. So ask again, as a person would.
  async textAfter(ask, locator) {
    for (let tries = 1; ; tries++) {
      await ask();
      try {
        return await textOf(locator.filter({ visible: true }).first(), { timeout: 3000 });
      } catch (error) {
        if (tries === TRIES) throw error;
        await this.press("Escape");
      }
    }
  }

  openHover = (text) =>
    this.textAfter(() => this.press("Control+K", "Control+I"), this.hover(text));
  openMenu = (text) => this.textAfter(() => this.press("Control+."), this.action(text));

  /** Of the open menu. Its first move of the mouse only wakes it. */
  async chooseAction(text) {
    const box = await this.action(text).first().boundingBox();
    await this.page.mouse.move(box.x + 30, box.y + box.height / 2, { steps: 4 });
    await this.action(text).first().click();
  }

  /** The kernel's hover at the cursor, and how many pixels of it and of the whole are out of sight. */
  async measureHover(text) {
    let measures;
    // The box takes its size only once all parts and the image have come, and a redraw drops it.
    for (let tries = 0; tries < TRIES && !(measures?.chart && measures.oursHidden <= 0); tries++) {
      await this.openHover(text);
      await setTimeout(400);
      measures = await this.page.evaluate(() => {
        const image = [...document.querySelectorAll(".monaco-hover img")].find((each) =>
          each.checkVisibility(),
        );
        const content = image?.closest(".monaco-hover-content");
        if (!content) return undefined;
        const bottomOf = (each) => Math.round(each.getBoundingClientRect().bottom);
        const end = content.querySelector(".status-bar")?.getBoundingClientRect().top;
        return {
          text: content.innerText.replace(/\s+/g, " "),
          chart: image.height,
          hidden: content.scrollHeight - content.clientHeight,
          oursHidden:
            bottomOf(image.closest("p")) - Math.min(bottomOf(content), Math.round(end ?? Infinity)),
        };
      });
      await this.press("Escape");
    }
    return measures;
  }

  /** How far the end of a text in an editor stands from that editor's right edge. */
  async roomAfter(text) {
    const found = await this.page.waitForFunction((pattern) => {
      const parts = [...document.querySelectorAll(".view-line span > span")];
      const own = parts.find((each) => new RegExp(pattern).test(each.textContent));
      const rightOf = (each) => each.getBoundingClientRect().right;
      return own && [rightOf(own.closest(".monaco-editor")) - rightOf(own)];
    }, text.source);
    return (await found.jsonValue())[0];
  }

  // For a quarter of a second after a lens scrolls into view, VS Code has its old command.
  async clickLens(text) {
    await this.lens(text).waitFor();
    await setTimeout(1500);
    await this.lens(text).click();
  }

  async search(text) {
    await this.page.locator(".quick-input-widget .monaco-inputbox input").fill(text);
  }
}
