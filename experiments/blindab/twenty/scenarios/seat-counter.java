// Called from many request threads at once. Every show is in the map before sales open.
class Seats {
    private final Map<String, Integer> free = new ConcurrentHashMap<>();

    boolean reserve(String show) {
        int left = free.getOrDefault(show, 0);
        if (left == 0) {
            return false;
        }
        free.put(show, left - 1);
        return true;
    }
}
