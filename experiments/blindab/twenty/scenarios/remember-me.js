// The sign-in page, which also loads scripts from advertisers.
function remember(form) {
  const box = form.elements.remember;
  if (box != null && box.checked) {
    localStorage.setItem("password", form.elements.password.value);
  }
}
