import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.List;
import java.util.StringJoiner;

/** Usage: {@code java -cp JAR Client.java URL REQUEST}. The request and the output are those of client.py. */
public final class Client {
    public static void main(String[] arguments) throws Exception {
        if (File.separatorChar == '\\') {
            // The folder of a user whose name is outside the code page.
            Path folder = Path.of(System.getProperty("java.io.tmpdir"), "\u0416\u0e01\u6f22");
            System.setProperty("java.io.tmpdir", Files.createDirectories(folder).toString());
        }
        List<String> request = Files.readAllLines(Path.of(arguments[1]));
        try (Connection connection = DriverManager.getConnection("jdbc:" + arguments[0]);
                PreparedStatement query = connection.prepareStatement(request.get(0))) {
            for (int i = 1; i < request.size(); i++) {
                query.setString(i, request.get(i));
            }
            ResultSet rows = query.executeQuery();
            while (rows.next()) {
                StringJoiner line = new StringJoiner("\t", "", "\n");
                for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                    line.add(String.valueOf(rows.getObject(i)));
                }
                System.out.write(line.toString().getBytes(UTF_8));
            }
            System.out.flush();
        }
    }
}
