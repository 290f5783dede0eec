// Every page loads this. Each part does nothing on a page that lacks its elements.

import "./acts.js";
// A draft is put back before the editor and the preview read their form.
import "./draft.js";
import "./editor.js";
import "./focus.js";
import "./runs-chart.js";
import "./live.js";
import "./preview.js";
import "./run-log.js";
import "./series-chart.js";
import "./sign-in.js";
