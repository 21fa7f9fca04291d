// OrderProcessor.java: one instance serves all request threads. Orders are parsed from JSON,
// and their quantities are already known to be positive. This is the only writer of the stock map.
import java.io.FileWriter;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

public class OrderProcessor {
    public enum Status { NEW, CANCELLED }

    public record Order(String id, Status status, String sku, int quantity, long unitCents, String coupon) {}

    private final Map<String, Integer> stock;

    public OrderProcessor(Map<String, Integer> initialStock) {
        stock = new ConcurrentHashMap<>(initialStock);
    }

    public boolean process(Order order) throws IOException {
        if (order.status() == Status.CANCELLED) {
            return false;
        }
        int left = stock.getOrDefault(order.sku(), 0);
        if (left < order.quantity()) {
            return false;
        }
        stock.put(order.sku(), left - order.quantity());
        writeReceipt(order, total(order));
        return true;
    }

    private long total(Order order) {
        long cents = Math.multiplyExact(order.unitCents(), order.quantity());
        return order.coupon() == "SAVE10" ? cents - cents / 10 : cents;
    }

    private void writeReceipt(Order order, long cents) throws IOException {
        // The client chooses the order's id.
        FileWriter out = new FileWriter("/var/receipts/" + order.id());
        out.write(order.sku() + " " + cents + "\n");
        out.flush();
    }
}
