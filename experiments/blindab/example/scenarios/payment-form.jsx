// PaymentForm.jsx: the last step of checkout. `order` is fixed while the form is shown.
// Its note is written by the seller, and its total is in whole cents.
import { useEffect, useState } from "react";

export function PaymentForm({ order, onPaid }) {
  const [card, setCard] = useState("");
  const [seconds, setSeconds] = useState(0);

  useEffect(() => {
    setInterval(() => setSeconds((s) => s + 1), 1000);
  }, []);

  async function submit(event) {
    event.preventDefault();
    localStorage.setItem("lastCard", card);
    // Each POST creates a new charge.
    await fetch("/api/charges", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ orderId: order.id, card }),
    });
    onPaid(order.id);
  }

  return (
    <form onSubmit={submit}>
      <p dangerouslySetInnerHTML={{ __html: order.note }} />
      <label>
        Card number
        <input value={card} onChange={(e) => setCard(e.target.value)} autoComplete="cc-number" required />
      </label>
      <button type="submit">Pay ${(order.total / 100).toFixed(2)}</button>
      <small>Reserved {seconds} seconds ago</small>
    </form>
  );
}
