// Measures dwell: the time from a click on an ad until the user is back on the page that showed it.
// It reports nothing where it cannot tell. docs/dwell.md has the exact definition.
//
//   <a href="/click?token=W..." data-adrank-token="W...">An ad</a>
//   <script type="module">
//     import {measureDwell} from './dwell.js';
//     measureDwell('/dwell');
//   </script>

/**
 * A click that is waiting for its user to come back. Times are by the wall clock, in milliseconds,
 * because no other clock runs on across pages and while a device sleeps.
 * @typedef {{token: string, clickedAt: number, leftAt?: number}} Visit
 */

const STORAGE_KEY = 'adrank-visit';
// A slow landing page keeps ours on the screen for some seconds. Beyond this, the click went
// nowhere, and the user is leaving for some other reason.
const LEAVE_WITHIN_MS = 10 * 1000;

/**
 * Call it once, on every page that a user may come back to. For each click on an element with
 * `data-adrank-token`, it posts `{"billing_token": "...", "dwell_ms": 1234}` at most once.
 * @param {string} endpoint The URL of your ad server that takes the report.
 */
export function measureDwell(endpoint) {
  /** @type {Visit | null} */
  let visit = null;

  // Session storage belongs to this tab, and outlasts the page. Where a WebView or a sandbox
  // refuses it, only the visits during which the page stays alive are measured.
  /** @param {Visit | null} next */
  function remember(next) {
    visit = next;
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(next));
    } catch {
      // The copy in memory remains.
    }
  }

  // Another page of ours in this tab may have reported the visit since.
  function recall() {
    try {
      visit = JSON.parse(sessionStorage.getItem(STORAGE_KEY) || JSON.stringify(visit));
    } catch {
      // The copy in memory remains.
    }
  }

  function left() {
    if (!visit || visit.leftAt) return;
    const now = Date.now();
    remember(now - visit.clickedAt <= LEAVE_WITHIN_MS ? {...visit, leftAt: now} : null);
  }

  /** @param {number} time When the user came back. */
  function back(time) {
    recall();
    if (!visit || !visit.leftAt || document.hidden) return;
    const {token, clickedAt, leftAt} = visit;
    remember(null);
    // A return that began before the user left was a reload, or the clock was set back.
    if (time <= leftAt || leftAt < clickedAt) return;
    const report = {billing_token: token, dwell_ms: Math.ceil(time - clickedAt)};
    navigator.sendBeacon(endpoint, JSON.stringify(report));
  }

  // Any other click shows that the user is still here. A click with a key held down opens the ad
  // behind this page, or beside it, so the page's visibility says nothing about the visit.
  addEventListener('click', (event) => {
    const ad = event.composedPath().find((node) => node instanceof HTMLElement && node.dataset.adrankToken);
    const token = ad instanceof HTMLElement ? ad.dataset.adrankToken : undefined;
    const plain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (visit || token) remember(token && plain ? {token, clickedAt: Date.now()} : null);
  }, {capture: true});
  document.addEventListener('visibilitychange', () => (document.hidden ? left() : back(Date.now())));
  // Some browsers have only these two for a page that enters and leaves the back-forward cache.
  addEventListener('pagehide', left);
  addEventListener('pageshow', (event) => event.persisted && back(Date.now()));

  // A page that has to be loaded again counts from when the user asked for it, so that our own
  // loading time is no part of the dwell.
  back(Date.now() - performance.now());
}
