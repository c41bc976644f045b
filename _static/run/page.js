// Sets up whatever the page holds.

import { showProgress, showWork } from "./contents.js";
import { Panel } from "./editor.js";
import { Playground } from "./playground.js";

for (const element of document.querySelectorAll(".gb-editor")) {
  const panel = new Panel(element);
  const playground = element.closest(".gb-playground");
  if (playground) new Playground(playground, panel).start().then(() => panel.start());
  else panel.open(panel.printed).start();
}
document.querySelectorAll(".gb-work").forEach(showWork);
showProgress([...document.querySelectorAll(".toctree-wrapper li > a")]);
