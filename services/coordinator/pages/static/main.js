import "./chart.js";
import "./forms.js";
import "./importing.js";
import "./live.js";
