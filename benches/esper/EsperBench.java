import com.espertech.esper.common.client.EPCompiled;
import com.espertech.esper.common.client.EventSender;
import com.espertech.esper.common.client.configuration.Configuration;
import com.espertech.esper.compiler.client.CompilerArguments;
import com.espertech.esper.compiler.client.EPCompileException;
import com.espertech.esper.compiler.client.EPCompilerProvider;
import com.espertech.esper.runtime.client.EPDeployException;
import com.espertech.esper.runtime.client.EPEventService;
import com.espertech.esper.runtime.client.EPRuntime;
import com.espertech.esper.runtime.client.EPRuntimeProvider;
import com.espertech.esper.runtime.client.EPStatement;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * Times a workload on Esper at its best: plain objects, interned strings, no locks, subscribers and a warm JVM.
 * The method and the JSON are those of {@code tickweir bench --json}.
 */
public final class EsperBench {
    /** One row of the feed. */
    public static final class Trade {
        private final long ts;
        private final String symbol;
        private final double price;
        private final long volume;
        private final String side;
        private final String account;

        Trade(String line) {
            String[] cells = line.split(",");
            ts = Long.parseLong(cells[0]);
            symbol = cells[1].intern();
            price = Double.parseDouble(cells[2]);
            volume = Long.parseLong(cells[3]);
            side = cells[4].intern();
            account = cells[5].intern();
        }

        public long getTs() { return ts; }
        public String getSymbol() { return symbol; }
        public double getPrice() { return price; }
        public long getVolume() { return volume; }
        public String getSide() { return side; }
        public String getAccount() { return account; }
    }

    /** Counts rows, and adds up their numeric cells. */
    public static final class Totals {
        private long rows;
        private double checksum;

        Totals() {}

        public void update(Object[] row) {
            rows++;
            for (Object cell : row) {
                if (cell instanceof Number number && !Double.isNaN(number.doubleValue())) {
                    checksum += number.doubleValue();
                }
            }
        }
    }

    private final Totals totals = new Totals();
    private final Trade[] feed;
    /** How much later each pass is than the one before. */
    private final long span;
    private final double deploySeconds;
    private final EPEventService events;
    private final EventSender sender;
    private long now;

    private EsperBench(String epl, Trade[] feed) throws EPCompileException, EPDeployException {
        this.feed = feed;
        now = feed[0].ts;
        span = feed[feed.length - 1].ts - now + 1;
        Configuration configuration = configuration();
        long began = System.nanoTime();
        EPCompiled compiled = EPCompilerProvider.getCompiler().compile(epl, new CompilerArguments(configuration));
        EPRuntime runtime = EPRuntimeProvider.getRuntime("bench", configuration);
        events = runtime.getEventService();
        events.advanceTime(now);
        for (EPStatement statement : runtime.getDeploymentService().deploy(compiled).getStatements()) {
            if (statement.getName().startsWith("out")) {
                statement.setSubscriber(totals);
            }
        }
        deploySeconds = secondsSince(began);
        sender = events.getEventSender("Trade");
    }

    /** Takes the rule file, the feed and the number of passes. */
    public static void main(String[] arguments) throws Exception {
        // The class Trade stands in for the schema, since Esper is fastest on plain objects.
        String epl = Files.readString(Path.of(arguments[0]))
            .replaceFirst("@public @buseventtype\\s+create schema Trade[^;]*;", "");
        try (Stream<String> lines = Files.lines(Path.of(arguments[1]))) {
            Trade[] feed = lines.skip(1).map(Trade::new).toArray(Trade[]::new);
            System.out.println(new EsperBench(epl, feed).report(Integer.parseInt(arguments[2])));
        }
        System.exit(0);
    }

    private static Configuration configuration() {
        Configuration configuration = new Configuration();
        configuration.getCommon().addEventType("Trade", Trade.class);
        configuration.getCompiler().getByteCode().setAllowSubscriber(true);
        configuration.getRuntime().getThreading().setInternalTimerEnabled(false);
        configuration.getRuntime().getThreading().setListenerDispatchPreserveOrder(false);
        configuration.getRuntime().getThreading().setInsertIntoDispatchPreserveOrder(false);
        configuration.getRuntime().getExecution().setDisableLocking(true);
        return configuration;
    }

    private String report(int passes) {
        double best = eventsPerSecond(0);
        long rows = totals.rows;
        double checksum = totals.checksum;
        for (int pass = 1; pass < passes; pass++) {
            best = Math.max(best, eventsPerSecond(pass));
        }
        return String.format(Locale.ROOT,
            "{\"events_per_second\":%.0f,\"rows\":%d,\"checksum\":%.9e,\"deploy_seconds\":%.3f,\"latency_ns\":%s}",
            best, rows, checksum, deploySeconds, latency(passes));
    }

    private double eventsPerSecond(int pass) {
        System.gc();
        long began = System.nanoTime();
        for (Trade trade : feed) {
            send(trade, pass * span);
        }
        return feed.length / secondsSince(began);
    }

    private String latency(int pass) {
        int count = feed.length;
        long[] nanos = new long[count];
        for (int i = 0; i < count; i++) {
            long began = System.nanoTime();
            send(feed[i], pass * span);
            nanos[i] = System.nanoTime() - began;
        }
        Arrays.sort(nanos);
        return String.format(Locale.ROOT, "{\"p50\":%d,\"p99\":%d,\"p999\":%d,\"max\":%d}",
            nanos[count / 2], nanos[count - count / 100 - 1], nanos[count - count / 1000 - 1], nanos[count - 1]);
    }

    private void send(Trade trade, long shift) {
        if (trade.ts + shift != now) {
            now = trade.ts + shift;
            events.advanceTime(now);
        }
        sender.sendEvent(trade);
    }

    private static double secondsSince(long nanos) {
        return (System.nanoTime() - nanos) / 1e9;
    }
}
