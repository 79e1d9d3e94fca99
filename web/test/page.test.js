// The page's tests run in one process, so that they share its browsers and reports.
import { closeBrowsersAtTheEnd } from "./browsers.js";
import "./sections.js";
import "./figures.js";
import "./text-report.js";
import "./addresses.js";
import "./lanes.js";
import "./phone.js";

closeBrowsersAtTheEnd();
