// Shows comments that any visitor may have written.
function showComment(list, comment) {
  const item = document.createElement("li");
  item.innerHTML = comment.body;
  if (comment.editedAt != null && comment.editedAt > comment.createdAt) {
    item.classList.add("edited");
  }
  list.append(item);
}
