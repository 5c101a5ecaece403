import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Kafka Streams with no model: decode, keep 60 values a patient, publish as many outputs. */
public class Window implements Processor<String, byte[], String, byte[]> {
  static final int VALUES = 60;
  static final ObjectMapper JSON = new ObjectMapper();

  @JsonIgnoreProperties(ignoreUnknown = true)
  public static class Event {
    public String patient_id;
    public String time;
    public double map;
    public double systolic;
    public double diastolic;
  }

  public record Score(String patient_id, String time, String predictor, double risk, String model) {}

  private ProcessorContext<String, byte[]> context;
  private KeyValueStore<String, byte[]> windows;

  @Override
  public void init(ProcessorContext<String, byte[]> context) {
    this.context = context;
    this.windows = context.getStateStore("windows");
  }

  @Override
  public void process(Record<String, byte[]> record) {
    try {
      byte[] value = record.value();
      Event event = JSON.readValue(value, 2, value.length - 2, Event.class);
      Instant time = Instant.parse(event.time);
      byte[] before = windows.get(record.key());
      byte[] window = new byte[VALUES * Double.BYTES];
      if (before != null) {
        System.arraycopy(before, Double.BYTES, window, 0, window.length - Double.BYTES);
      }
      ByteBuffer values = ByteBuffer.wrap(window).putDouble(window.length - Double.BYTES, event.map);
      windows.put(record.key(), window);
      for (int output = 0; output < value[1]; output++) {
        double sum = 0;
        for (int place = 0; place < VALUES; place++) {
          sum += values.getDouble(place * Double.BYTES);
        }
        Score score = new Score(event.patient_id, time.toString(), "mean", sum / VALUES, "none");
        context.forward(record.withValue(JSON.writeValueAsBytes(score)));
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  public static void main(String[] arguments) {
    String prefix = System.getenv("ICU_STREAMS_TOPIC_PREFIX");
    var store = Stores.keyValueStoreBuilder(
        Stores.inMemoryKeyValueStore("windows"), Serdes.String(), Serdes.ByteArray());
    Topology topology = new Topology()
        .addSource("in", prefix + ".map")
        .addProcessor("window", Window::new, "in")
        .addStateStore(store.withCachingEnabled(), "window")
        .addSink("out", prefix + ".scores", "window");
    Properties settings = new Properties();
    settings.put("application.id", prefix + ".java");
    settings.put("bootstrap.servers", System.getenv("ICU_STREAMS_BROKER"));
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("state.dir", "state");
    settings.put("commit.interval.ms", 5000);
    settings.put("max.poll.records", 10000);
    settings.put("compression.type", "zstd");
    settings.put("linger.ms", 50);
    new KafkaStreams(topology, settings).start();
  }
}
