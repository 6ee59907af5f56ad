import com.espertech.esper.common.client.*;
import com.espertech.esper.common.client.configuration.Configuration;
import com.espertech.esper.common.client.hook.exception.*;
import com.espertech.esper.compiler.client.*;
import com.espertech.esper.runtime.client.*;
import com.google.gson.*;
import java.io.*;
import java.lang.reflect.Array;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Answers the steps that the fuzzer sends, one JSON object a line, with Esper as the engine. */
public final class EsperPeer {
    private static final List<String> failures = new ArrayList<>();
    private final Configuration config = new Configuration();
    private EPRuntime runtime;
    /** By id, oldest first. */
    private final Map<String, EPCompiled> modules = new LinkedHashMap<>();
    private JsonArray batches;

    /** Esper only logs a statement's exception, which the protocol reports. */
    public static final class KeepFailures implements ExceptionHandlerFactory {
        public ExceptionHandler getHandler(ExceptionHandlerFactoryContext context) {
            return failure -> failures.add(String.valueOf(failure.getThrowable()));
        }
    }

    private EsperPeer() {
        config.getRuntime().getThreading().setInternalTimerEnabled(false);
        config.getRuntime().getExceptionHandling().addClass(KeepFailures.class);
        config.getCompiler().getByteCode().setThreadPoolCompilerNumThreads(0);
        startRuntime();
    }

    private void startRuntime() {
        runtime = EPRuntimeProvider.getDefaultRuntime(config);
        runtime.getEventService().advanceTime(0);
    }

    public static void main(String[] arguments) throws IOException {
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        PrintStream answers = new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        BufferedReader steps = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        EsperPeer peer = new EsperPeer();
        for (String line; (line = steps.readLine()) != null; ) {
            answers.println(peer.answer(JsonParser.parseString(line).getAsJsonObject()));
        }
        System.exit(0);
    }

    private JsonObject answer(JsonObject step) {
        JsonObject answer = new JsonObject();
        batches = new JsonArray();
        failures.clear();
        try {
            answer.add("rows", apply(step));
        } catch (Exception | StackOverflowError failure) {
            failures.add(failure.toString());
        }
        answer.add("out", batches);
        if (!failures.isEmpty()) answer.addProperty("error", failures.get(0));
        return answer;
    }

    /** Gives the rows of an iteration or a query, or else null. */
    private JsonElement apply(JsonObject step) throws Exception {
        Map.Entry<String, JsonElement> verb = step.entrySet().iterator().next();
        String operand = verb.getValue().getAsString();
        EPEventService events = runtime.getEventService();
        EPCompiler compiler = EPCompilerProvider.getCompiler();
        switch (verb.getKey()) {
            case "deploy" -> deploy(step.has("id") ? step.get("id").getAsString() : "schemas", compiler.compile(operand, path()));
            case "undeploy" -> undeploy(operand);
            case "listen" -> statement(operand).addListener(this::collect);
            case "send" -> {
                EventType type = runtime.getEventTypeService().getBusEventType(operand);
                events.sendEventMap(toEvent(step.getAsJsonObject("event"), type), operand);
            }
            case "jump" -> events.advanceTime(Long.parseLong(operand));
            case "advance" -> events.advanceTimeSpan(Long.parseLong(operand));
            case "iterate" -> {
                return toJson((Iterable<EventBean>) statement(operand)::iterator);
            }
            case "query" -> {
                return toJson(runtime.getFireAndForgetService().executeQuery(compiler.compileQuery(operand, path())).getArray());
            }
            default -> throw new IllegalArgumentException("this peer has no step " + verb.getKey());
        }
        return null;
    }

    private void deploy(String id, EPCompiled module) throws EPDeployException {
        runtime.getDeploymentService().deploy(module, new DeploymentOptions().setDeploymentId(id));
        modules.put(id, module);
    }

    /** Esper fails to stop some patterns. If only the schemas are to remain, a new runtime does as well. */
    private void undeploy(String id) throws Exception {
        runtime.getDeploymentService().undeploy(id);
        modules.remove(id);
        if (!failures.isEmpty() && modules.size() == 1) {
            failures.clear();
            runtime.destroy();
            startRuntime();
            deploy("schemas", modules.get("schemas"));
        }
    }

    private EPStatement statement(String name) {
        return modules.keySet().stream().map(id -> runtime.getDeploymentService().getStatement(id, name))
            .filter(Objects::nonNull).findFirst().orElseThrow();
    }

    private CompilerArguments path() {
        CompilerArguments arguments = new CompilerArguments(config);
        arguments.getPath().add(runtime.getRuntimePath());
        return arguments;
    }

    private void collect(EventBean[] entering, EventBean[] leaving, EPStatement statement, EPRuntime unused) {
        JsonObject batch = new JsonObject();
        batch.addProperty("statement", statement.getName());
        try {
            batch.add("new", toJson(entering));
            batch.add("old", toJson(leaving));
        } catch (RuntimeException failure) {
            failures.add(failure.toString());
        }
        batches.add(batch);
    }

    private static JsonElement toJson(Object value) {
        if (value == null) return JsonNull.INSTANCE;
        if (value instanceof Boolean truth) return new JsonPrimitive(truth);
        if (value instanceof Number number && Double.isFinite(number.doubleValue())) return new JsonPrimitive(number);
        JsonObject object = new JsonObject();
        JsonArray list = new JsonArray();
        if (value instanceof EventBean event) {
            for (EventPropertyDescriptor property : event.getEventType().getPropertyDescriptors()) {
                if (property.isRequiresIndex() || property.isRequiresMapkey()) continue;
                object.add(property.getPropertyName(), toJson(event.get(property.getPropertyName())));
            }
            return object;
        } else if (value instanceof Map<?, ?> map) {
            map.forEach((key, member) -> object.add(String.valueOf(key), toJson(member)));
            return object;
        } else if (value instanceof Iterable<?> items) {
            items.forEach(item -> list.add(toJson(item)));
            return list;
        } else if (value.getClass().isArray()) {
            for (int index = 0; index < Array.getLength(value); index++) list.add(toJson(Array.get(value, index)));
            return list;
        }
        return new JsonPrimitive(value.toString());
    }

    private static Map<String, Object> toEvent(JsonObject json, EventType type) {
        Map<String, Object> event = new LinkedHashMap<>();
        json.entrySet().forEach(cell -> {
            FragmentEventType nested = type.getFragmentType(cell.getKey());
            Class<?> declared = nested == null || nested.isNative() ? type.getPropertyType(cell.getKey())
                : nested.isIndexed() ? Map[].class : Map.class;
            event.put(cell.getKey(), toValue(cell.getValue(), declared));
        });
        return event;
    }

    private static Object toValue(JsonElement json, Class<?> type) {
        if (json.isJsonNull()) return null;
        if (json.isJsonObject()) {
            Map<String, Object> map = new LinkedHashMap<>();
            json.getAsJsonObject().entrySet().forEach(member -> map.put(member.getKey(), toValue(member.getValue(), Object.class)));
            return map;
        }
        if (json.isJsonArray()) {
            List<JsonElement> items = json.getAsJsonArray().asList();
            Object array = Array.newInstance(type.getComponentType(), items.size());
            for (int index = 0; index < items.size(); index++) Array.set(array, index, toValue(items.get(index), type.getComponentType()));
            return array;
        }
        JsonPrimitive cell = json.getAsJsonPrimitive();
        if (cell.isBoolean()) return cell.getAsBoolean();
        if (cell.isString()) return cell.getAsString();
        // Wherever the type is not declared, the fuzzer's numbers are ints.
        return switch (type.getSimpleName()) {
            case "Byte" -> cell.getAsByte();
            case "Short" -> cell.getAsShort();
            case "Long" -> cell.getAsLong();
            case "Float" -> cell.getAsFloat();
            case "Double" -> cell.getAsDouble();
            case "BigDecimal" -> cell.getAsBigDecimal();
            case "BigInteger" -> cell.getAsBigInteger();
            default -> cell.getAsInt();
        };
    }
}
