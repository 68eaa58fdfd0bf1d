import java.util.*;
import java.util.stream.*;

public class Orders {
    static long total(Map<Integer, String> orders) {
        long sum = 0;
        for (String text : orders.values()) sum += text.hashCode();
        return sum;
    }

    public static void main(String[] arguments) {
        Map<Integer, String> orders = new TreeMap<>();
        for (int i = 0; i < 100_000; i++) orders.put(i * 7919 % 50_000, "order " + i);
        System.out.println(IntStream.range(0, 100).parallel().mapToLong(i -> total(orders)).sum());
        try {
            orders.get(-1).length(); // The JVM finds this through SIGSEGV.
        } catch (NullPointerException expected) {
            System.out.println("caught");
        }
    }
}
