import { type Browser, chromium, type Locator } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { needs } from "./programs.ts";
import { ADMIN_TOKEN } from "./served.ts";

export const chromiumPath = needs("chromium", "the web console");

const OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

/** One browser for a suite. It gives a function that opens the console in a new tab, with a guard on what the page does. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: chromiumPath, args: OFFLINE });
  });
  afterAll(() => browser.close());

  return async (url: string, { hash = "", width = 1280, signIn = true } = {}) => {
    const page = await browser.newPage({ viewport: { width, height: 800 }, reducedMotion: "reduce" });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(`asked for ${request.url()}`));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(`${url}/console${hash}`);
    if (signIn) {
      await page.getByLabel("Admin token").fill(ADMIN_TOKEN);
      await page.keyboard.press("Enter");
      await page.getByRole("navigation", { name: "Sections" }).waitFor();
    }
    return page;
  };
}

/** Presses Tab until the element has the focus, and then the key. */
export async function tabTo(target: Locator, key = "Enter") {
  const { keyboard } = target.page();
  for (let presses = 0; presses < 80; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return keyboard.press(key);
    await keyboard.press("Tab");
  }
  throw new Error(`Tab does not reach ${target}`);
}
