// Starts the panels, or says why they cannot start. This is a classic script in old syntax, because a page
// that is opened from disk may load no module, and an old browser cannot read one.

(function () {
  var FROM_DISK =
    "This page was opened from a file, and browsers do not let such a page start the compiler or keep your work. " +
    "Run make serve in the book's folder, and open the address that it prints.";
  var TOO_OLD = "This browser is too old to run kernels. Please use a recent Chrome, Edge, Firefox or Safari.";
  var NOT_LOADED = "The editor could not be downloaded. Check your connection, copy any text that you typed, and reload the page.";

  function each(root, selector, act) {
    Array.prototype.forEach.call(root.querySelectorAll(selector), act);
  }

  var reason = location.protocol === "file:" ? FROM_DISK : "";
  if (!reason && !(window.structuredClone && window.DecompressionStream)) reason = TOO_OLD;

  function explain(panel) {
    panel.querySelector(".gb-log").textContent = reason;
  }

  each(document, ".gb-editor", function (panel) {
    panel.classList.add("gb-scripted");
    each(panel, ".gb-box", function (box) {
      var area = box.querySelector("textarea");
      area.value = area.textContent = area.getAttribute("data-starter");
      box.querySelector(".gb-listing").setAttribute("inert", "");
      // Until a module redraws the listing, the text area shows its own text.
      area.addEventListener("input", function () {
        area.rows = area.value.split("\n").length;
        box.classList.add("gb-plain");
      });
    });
    panel.addEventListener("click", function (event) {
      var action = event.target.getAttribute("data-action");
      if (!action || panel.classList.contains("gb-ready")) return;
      if (reason) explain(panel);
      else panel.setAttribute("data-pressed", action); // editor.js takes it up when it arrives
    });
  });

  function giveUp(why) {
    reason = why;
    each(document, ".gb-editor[data-pressed]", explain);
    each(document, ".gb-work .gb-notice", function (notice) {
      notice.textContent = why;
    });
  }

  if (reason) return giveUp(reason);
  var script = document.createElement("script");
  script.type = "module";
  script.src = new URL("page.js", document.currentScript.src);
  script.onerror = function () {
    giveUp(NOT_LOADED);
  };
  document.head.appendChild(script);
})();
