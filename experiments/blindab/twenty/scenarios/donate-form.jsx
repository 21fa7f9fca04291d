// Each POST to /donate charges the saved card once. The server takes a few seconds to answer.
function DonateForm({ onThanks }) {
  async function submit(event) {
    event.preventDefault();
    await fetch("/donate", { method: "POST", body: new FormData(event.target) });
    onThanks();
  }
  return (
    <form onSubmit={submit}>
      <input name="amount" type="number" min="1" required />
      <button type="submit">Donate</button>
    </form>
  );
}
