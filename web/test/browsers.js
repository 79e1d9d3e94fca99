// Runs each test in Chromium and in Firefox. BROWSERS names fewer; CHROMIUM and FIREFOX give their paths.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

function pathOf(variable, ...names) {
  const found = spawnSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")]).stdout.toString().trim();
  return process.env[variable] ?? (found || assert.fail(`There is no ${names[0]}. Install it, or set ${variable}.`));
}

export const launchers = {
  chromium: (...args) => chromium.launch(
    { executablePath: pathOf("CHROMIUM", "chromium", "chromium-browser"), args: ["--disable-quic", ...args] }),
  // With this channel, Playwright drives an ordinary Firefox by WebDriver BiDi.
  firefox: () => firefox.launch({ executablePath: pathOf("FIREFOX", "firefox-esr", "firefox"), channel: "moz-firefox" }),
};

export const DESK = { width: 1200, height: 900 };
export const PHONE = { width: 390, height: 800 };
const tabs = new Map();

// A new tab costs Firefox a second, so all tests share one.
async function newTab(name) {
  const browser = await launchers[name]();
  const page = await browser.newPage({ offline: true, hasTouch: name === "chromium" });
  page.setDefaultTimeout(Number(process.env.TIMEOUT_MS ?? 60_000));
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => /^file:.*\.html(#|$)/.test(request.url()) || faults.push(request.url()));
  return { browser, page, faults };
}

export function closeBrowsersAtTheEnd() {
  after(() => Promise.all([...tabs.values()].map(async (tab) => (await tab).browser.close())));
}

// The body gets `open`, which shows the page of an input. The test fails if a page raises an error, opens a dialog, or
// asks for anything but itself.
export function pageTest(title, body) {
  for (const name of process.env.BROWSERS?.split(",") ?? Object.keys(launchers)) {
    test(`${title} (${name})`, async (context) => {
      if (!tabs.has(name)) tabs.set(name, newTab(name));
      const { page, faults } = await tabs.get(name);
      faults.length = 0;
      async function open(input, { address = "", size = DESK } = {}) {
        await page.goto("about:blank");
        // Whatever scrolls under a mouse that an earlier test has left there would change a readout.
        await page.mouse.move(0, 0);
        await page.setViewportSize(size);
        await page.goto(pathToFileURL(input().html).href + address);
        await page.waitForFunction(() => !document.querySelector("#timeline > div:empty"));
        return page;
      }
      try {
        await body(open, name);
      } catch (error) {
        if (!error.isUnavailable) throw error;
        context.skip(error.message);
      }
      assert.deepEqual(faults, []);
    });
  }
}

export const sectionsOf = (page) => page.locator("section").evaluateAll((all) => all.map(({ id }) => id));
export const textOf = (page, selector) => page.locator(selector).first().innerText();
export const commas = (value) => value.toLocaleString("en-US");
export const numberIn = (text) => Number(text.replaceAll(",", ""));

// The rows of the table of that name, each as its cells' texts by their headings.
export function rowsOf(page, name) {
  return page.locator(`table[aria-label="${name}"]`).first().evaluate((table) => {
    const titles = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    return [...table.tBodies[0].rows].filter((row) => row.className !== "details")
      .map((row) => Object.fromEntries([...row.cells].map((cell, i) => [titles[i], cell.textContent])));
  });
}

// Goes through the history, and waits until the page has followed.
export function go(page, steps) {
  return page.evaluate((distance) => new Promise((resolve) => {
    addEventListener("popstate", () => resolve(), { once: true });
    history.go(distance);
  }), steps);
}
