// Saves the editor's text. The local copy is the only other one.
async function saveDraft(id, text, drafts) {
  await fetch(`/drafts/${encodeURIComponent(id)}`, { method: "PUT", body: text });
  if (drafts[id] === text) {
    delete drafts[id];
  }
}
