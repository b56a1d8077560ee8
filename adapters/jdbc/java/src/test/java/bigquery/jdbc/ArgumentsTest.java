package bigquery.jdbc;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.Date;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Time;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Calendar;
import java.util.List;
import java.util.TimeZone;
import java.util.UUID;
import javax.sql.rowset.serial.SerialBlob;
import javax.sql.rowset.serial.SerialClob;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What the scripted server is sent for each Java value, and what the emulator then stores. */
@ExtendWith(Zones.class)
class ArgumentsTest {
    private static final Instant MOMENT = Instant.parse("2024-03-10T02:30:00.000001Z");

    private static Scripted server;
    private static Connection connection;

    private interface Binding {
        void bind(PreparedStatement statement) throws SQLException;
    }

    @BeforeAll
    static void start() throws SQLException {
        server = new Scripted();
        connection = server.connect();
    }

    @AfterAll
    static void stop() throws SQLException {
        connection.close();
        server.close();
    }

    /** Each parameter's type and value, where a dry run finds the types of {@code places}. */
    private static List<String> sent(int count, String places, Binding binding) throws SQLException {
        server.ask("{\"ids\": 1, \"parameters\": [" + places + "]}");
        String sql = "SELECT ?" + ", ?".repeat(count - 1) + " AS n" + System.nanoTime();
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            binding.bind(statement);
            statement.execute();
        }
        List<JsonObject> queries = server.queries();
        List<String> sent = new ArrayList<>();
        for (JsonElement each : queries.get(queries.size() - 1).getAsJsonArray("queryParameters")) {
            JsonElement type = each.getAsJsonObject().getAsJsonObject("parameterType").get("type");
            JsonElement value = each.getAsJsonObject().getAsJsonObject("parameterValue").get("value");
            sent.add(type.getAsString() + " " + (value == null || value.isJsonNull() ? null : value.getAsString()));
        }
        return sent;
    }

    /** Each case is what must be sent, a value, and perhaps a JDBC type to convert it to. */
    private static void check(Object[]... cases) throws SQLException {
        List<String> sent = sent(cases.length, "", statement -> {
            for (int i = 0; i < cases.length; i++) {
                if (cases[i].length == 2) {
                    statement.setObject(i + 1, cases[i][1]);
                } else {
                    statement.setObject(i + 1, cases[i][1], (int) cases[i][2]);
                }
            }
        });
        assertAll(Arrays.stream(cases).map(it -> () -> assertEquals(it[0], sent.remove(0))));
    }

    @Zones.InEach
    void eachClassHasItsType(String zone) throws SQLException {
        Zones.use(zone);
        check(new Object[][] {
            {"BOOL true", true},
            {"INT64 -128", Byte.MIN_VALUE},
            {"INT64 -9223372036854775808", Long.MIN_VALUE},
            {"INT64 9223372036854775807", BigInteger.valueOf(Long.MAX_VALUE)},
            {"NUMERIC 9223372036854775808", BigInteger.ONE.shiftLeft(63)},
            {"FLOAT64 0.10000000149011612", 0.1f},
            {"FLOAT64 nan", Double.NaN},
            {"NUMERIC -1000", new BigDecimal("-1E+3")},
            {"NUMERIC 0", new BigDecimal("0E-999999999")},
            {"NUMERIC 1.5", new BigDecimal("1.5").setScale(60)},
            {"BIGNUMERIC 0.0000000001", new BigDecimal("1E-10")},
            {"STRING ", ""},
            {"STRING é\0😀", "é\0😀"},
            {"STRING x", 'x'},
            {"STRING 00000000-0000-0001-0000-000000000002", new UUID(1, 2)},
            {"STRING text", new SerialClob("text".toCharArray())},
            {"STRING 😀", new StringReader("😀")},
            {"BYTES ", new byte[0]},
            {"BYTES AP8=", new SerialBlob(new byte[] {0, -1})},
            {"DATE 0001-01-01", Date.valueOf("0001-01-01")},
            {"DATE 1582-10-10", LocalDate.of(1582, 10, 10)},
            {"TIME 12:30:00", Time.valueOf("12:30:00")},
            {"TIME 23:59:59.999999", LocalTime.parse("23:59:59.999999")},
            {"DATETIME 2024-03-10T02:30:00", LocalDateTime.of(2024, 3, 10, 2, 30)},
            {"TIMESTAMP 2024-03-10 02:30:00.000001+00:00", MOMENT},
            {"TIMESTAMP 2024-03-10 02:30:00.000001+00:00", Timestamp.from(MOMENT)},
            {"TIMESTAMP 0001-01-01 00:00:00+00:00", Timestamp.from(Instant.parse("0001-01-01T00:00:00Z"))},
            {"TIMESTAMP 1969-12-31 23:59:59.999000+00:00", new java.util.Date(-1)},
            {"TIMESTAMP 2024-01-31 11:00:00+00:00", OffsetDateTime.parse("2024-01-31T12:00+01:00")},
            {"TIMESTAMP 2024-01-31 11:00:00+00:00", ZonedDateTime.parse("2024-01-31T12:00+01:00[Europe/Paris]")},
            {"INTERVAL -0-2 3 0:0:0", Period.of(0, -2, 3)},
            {"INTERVAL 0-0 0 -25:0:0.500", Duration.ofHours(-25).minusMillis(500)},
        });
    }

    @Zones.InEach
    void aJdbcTypeConverts(String zone) throws SQLException {
        Zones.use(zone);
        check(new Object[][] {
            {"BOOL true", 1, Types.BIT},
            {"INT64 42", "42", Types.INTEGER},
            {"FLOAT64 0.1", new BigDecimal("0.1"), Types.DOUBLE},
            {"NUMERIC 0.1", 0.1, Types.DECIMAL},
            {"STRING 2024-01-31", Date.valueOf("2024-01-31"), Types.VARCHAR},
            {"BYTES AAAAAAAAAAEAAAAAAAAAAg==", new UUID(1, 2), Types.BINARY},
            {"DATE 2024-01-31", Timestamp.valueOf("2024-01-31 00:00:00"), Types.DATE},
            {"TIME 12:30:00", "12:30", Types.TIME},
            {"DATETIME 2024-01-31T00:00:00", LocalDate.of(2024, 1, 31), Types.TIMESTAMP},
            {"TIMESTAMP 2024-01-31 12:30:00+00:00", "2024-01-31 12:30:00", Types.TIMESTAMP},
            {"TIMESTAMP 2024-03-10 02:30:00.000001+00:00", Timestamp.from(MOMENT), Types.TIMESTAMP_WITH_TIMEZONE},
        });
    }

    @Zones.InEach
    void aValueTakesTheTypeOfItsPlace(String zone) throws SQLException {
        Zones.use(zone);
        Calendar tokyo = Calendar.getInstance(TimeZone.getTimeZone("Asia/Tokyo"));
        List<String> sent = sent(5, "\"JSON\", \"DATETIME\", \"DATETIME\", \"NUMERIC\", \"DATE\"", statement -> {
            // A query's text and numbers keep their types unless it has been described.
            statement.getParameterMetaData().getParameterType(1);
            statement.setString(1, "{\"a\":1}");
            statement.setTimestamp(2, Timestamp.valueOf("2024-01-31 12:30:00"));
            statement.setTimestamp(3, Timestamp.from(MOMENT), tokyo);
            statement.setDouble(4, 0.1);
            statement.setDate(5, new Date(-1), tokyo);
        });
        assertEquals(List.of("JSON {\"a\":1}", "DATETIME 2024-01-31T12:30:00", "DATETIME 2024-03-10T11:30:00.000001",
                "NUMERIC 0.1", "DATE 1970-01-01"), sent);
    }

    @Zones.InEach
    void theFirstAndLastWallTimesNeedNoInstant(String zone) throws SQLException {
        Zones.use(zone);
        Timestamp first = Timestamp.valueOf("0001-01-01 00:00:00");
        assertEquals(List.of("DATETIME 0001-01-01T00:00:00", "DATETIME 9999-12-31T23:59:59"),
                sent(2, "\"DATETIME\", \"DATETIME\"", statement -> {
                    statement.setTimestamp(1, first);
                    statement.setTimestamp(2, Timestamp.valueOf("9999-12-31 23:59:59"));
                }));
        // Java's calendar is Julian then, so that instant is before BigQuery's first.
        SQLException refusal = assertThrows(SQLException.class,
                () -> sent(1, "\"TIMESTAMP\"", statement -> statement.setTimestamp(1, first)));
        assertEquals("22018", refusal.getSQLState());
    }

    @Test
    void streamsGiveTheirStatedLengthAndNamedNullsTheirType() throws SQLException {
        assertEquals(List.of("BYTES AA==", "STRING ab", "JSON null", "ARRAY null"), sent(4, "", statement -> {
            statement.setBinaryStream(1, new ByteArrayInputStream(new byte[9]), 1);
            statement.setCharacterStream(2, new StringReader("abc"), 2);
            statement.setNull(3, Types.OTHER, "JSON");
            statement.setNull(4, Types.ARRAY, "bigint");
        }));
    }

    @Test
    void whatWouldBeBentIsNeverSent() {
        List<Object> loop = new ArrayList<>();
        loop.add(loop);
        Object[] values = {
            new BigDecimal("1E+999999999"), new BigDecimal("1E-39"), BigInteger.TEN.pow(39), "\ud83d",
            LocalTime.MAX, LocalDate.of(0, 1, 1), LocalDate.MAX, Instant.MAX, Instant.ofEpochSecond(0, 1),
            Date.valueOf("1500-02-29"), new Date(Long.MIN_VALUE), new Timestamp(Long.MAX_VALUE), Duration.ofNanos(1),
            new Object(), loop, List.of(1, "a"), new ByteArrayInputStream(new byte[Arguments.LONGEST_STREAM + 1]),
        };
        Object[] picoseconds = {"2024-01-31T12:30:00.123456789012Z"};
        List<Binding> bindings = new ArrayList<>(List.of(
                statement -> statement.setObject(1, 1.5, Types.BIGINT),
                statement -> statement.setObject(1, new BigDecimal("1.25"), Types.NUMERIC, 1),
                statement -> statement.setObject(1, LocalDateTime.of(2024, 1, 1, 1, 0), Types.DATE),
                statement -> statement.setArray(1, connection.createArrayOf("TIMESTAMP(12)", picoseconds)),
                statement -> statement.setObject(1, connection.createStruct("STRUCT<t TIMESTAMP(12)>", picoseconds)),
                statement -> statement.setCharacterStream(1, new StringReader("a"), 2)));
        Arrays.stream(values).forEach(value -> bindings.add(statement -> statement.setObject(1, value)));
        int before = server.queries().size();
        for (Binding binding : bindings) {
            String which = "binding " + bindings.indexOf(binding);
            SQLException refusal = assertThrows(SQLException.class, () -> sent(1, "", binding), which);
            assertTrue(refusal.getSQLState().startsWith("22"), which + ": " + refusal.getSQLState() + " " + refusal);
        }
        assertEquals(before, server.queries().size());
    }

    @Zones.InEach
    void whatIsReadBindsAgain(String zone) throws SQLException {
        Zones.use(zone);
        try (Emulator emulator = new Emulator(); Connection real = emulator.connect()) {
            real.createStatement().execute("CREATE TABLE t (id INT64, day DATE, wall DATETIME, moment TIMESTAMP,"
                    + " amount NUMERIC, raw BYTES, tags ARRAY<STRING>, counts ARRAY<INT64>,"
                    + " pair STRUCT<n INT64, days ARRAY<DATE>>)");
            Object[] values = {
                1L, Date.valueOf("0001-01-01"), LocalDateTime.of(2024, 3, 10, 2, 30), Timestamp.from(MOMENT),
                new BigDecimal("-99999999999999999999999999999.999999999"), new byte[] {0, -1},
                real.createArrayOf("varchar", new String[] {"😀", ""}), new long[] {Long.MIN_VALUE},
                real.createStruct("STRUCT<n INT64, days ARRAY<DATE>>", new Object[] {null, List.of(LocalDate.EPOCH)}),
            };
            PreparedStatement insert = real.prepareStatement("INSERT t VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
            for (int turn = 0; turn < 2; turn++) {
                for (int i = 0; i < values.length; i++) {
                    insert.setObject(i + 1, values[i]);
                }
                insert.executeUpdate();
                ResultSet rows = real.createStatement().executeQuery("SELECT * FROM t");
                assertTrue(rows.next());
                Object[] read = new Object[values.length];
                for (int i = 0; i < read.length; i++) {
                    read[i] = rows.getObject(i + 1);
                }
                assertArrayEquals(Arrays.copyOf(values, 6), Arrays.copyOf(read, 6));
                assertEquals("[\"😀\",\"\"] [-9223372036854775808] {\"n\":null,\"days\":[\"1970-01-01\"]}",
                        read[6] + " " + read[7] + " " + read[8]);
                real.createStatement().execute("DELETE t WHERE TRUE");
                values = read;
            }
            for (int i = 1; i <= values.length; i++) {
                insert.setNull(i, Types.VARCHAR);
            }
            insert.executeUpdate();
            ResultSet nulls = real.createStatement().executeQuery("SELECT moment, pair FROM t");
            assertTrue(nulls.next());
            assertNull(nulls.getObject(1));
            assertNull(nulls.getObject(2));
        }
    }
}
