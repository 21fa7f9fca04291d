// Called from many request threads at once. `cents` has been checked to be above 0. Status is an enum.
class GiftCards {
    private final Map<String, Long> balances = new ConcurrentHashMap<>();

    boolean spend(Card card, long cents) {
        long balance = balances.getOrDefault(card.code(), 0L);
        if (card.status() == Status.BLOCKED || balance < cents) {
            return false;
        }
        balances.put(card.code(), balance - cents);
        return true;
    }
}
