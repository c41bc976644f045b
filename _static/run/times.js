// A time belongs to the kernel as it is printed. While an edit is open, the outputs that rest on it are hidden.

function update() {
  for (const note of document.querySelectorAll(".gb-withheld")) {
    for (const link of note.querySelectorAll("a")) {
      link.hidden = !document.getElementById(link.hash.slice(1)).matches(".gb-open.gb-edited");
    }
    note.closest(".cell_output").classList.toggle("gb-outdated", note.querySelector("a:not([hidden])") !== null);
  }
}

document.addEventListener("gb-change", update);
update();
