// Shown in a dialog that users open and close many times. `read` is stable and returns whole cents.
function PriceTicker({ read }) {
  const [cents, setCents] = useState(read);
  useEffect(() => {
    setInterval(() => setCents(read()), 1000);
  }, [read]);
  return <output>${(cents / 100).toFixed(2)}</output>;
}
