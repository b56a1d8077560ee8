package bigquery.jdbc;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** Loads the native library. Each class loader unpacks a copy of its own, since a JVM gives a file to only one. */
final class Library {
    private static final String FILE_PROPERTY = "bigquery.jdbc.library";
    private static final String FOLDER_PROPERTY = "bigquery.jdbc.tmpdir";
    private static final String FOLDER_PREFIX = "bigquery-jdbc-";
    private static final String NAME = System.mapLibraryName("bigquery_jdbc");
    private static final Map<String, String> NAMES_BY_SYSTEM = new TreeMap<>(Map.of(
            "linux", "libbigquery_jdbc.so", "macos", "libbigquery_jdbc.dylib", "windows", "bigquery_jdbc.dll"));

    private static boolean isLoaded;

    private Library() {
    }

    /** A failure is not kept, so a later call sees a property that was set since. */
    static synchronized void load() throws SQLException {
        if (isLoaded) {
            return;
        }
        String file = System.getProperty(FILE_PROPERTY);
        if (file == null) {
            loadFromJar();
        } else {
            try {
                System.load(new File(file).getAbsolutePath());
            } catch (UnsatisfiedLinkError e) {
                throw failure("can't load the library that " + FILE_PROPERTY + " names: " + e.getMessage(), e);
            }
        }
        isLoaded = true;
    }

    private static void loadFromJar() throws SQLException {
        String platform = platform();
        String parent = System.getProperty(FOLDER_PROPERTY, temporaryFolder());
        String advice = "name another folder in the system property " + FOLDER_PROPERTY;
        if (!canLoadFrom(parent)) {
            throw failure("Java loads no library from " + parent + ", whose name is outside the system's character"
                    + " set; " + advice, null);
        }
        try (InputStream packed = Library.class.getResourceAsStream(resource(platform, NAME))) {
            if (packed == null) {
                throw failure("this jar has no native library for " + platform + ", but for " + packedPlatforms()
                        + "; use a jar that has one, or name a library in the system property " + FILE_PROPERTY, null);
            }
            // The folder is new, and only its owner can enter it or, on Windows, change what the owner puts there. So
            // nobody else can swap the file.
            Path folder = Files.createTempDirectory(Path.of(parent), FOLDER_PREFIX).toAbsolutePath();
            try {
                Files.copy(packed, folder.resolve(NAME));
                System.load(folder.resolve(NAME).toString());
            } finally {
                if (!delete(folder.toFile())) {
                    deleteLeftovers(new File(parent));
                }
            }
        } catch (IOException | InvalidPathException e) {
            throw failure("can't unpack the native library into " + parent + " (" + e + "); " + advice, e);
        } catch (UnsatisfiedLinkError e) {
            String ban = platform.startsWith("windows") ? " is barred by a policy, " : " is mounted noexec, ";
            throw failure("can't load the native library for " + platform + " (" + e.getMessage() + "); if " + parent
                    + ban + advice, e);
        }
    }

    /** Windows' own has the user's name in it, which may be in any script. Every user may write to ProgramData. */
    private static String temporaryFolder() {
        String own = System.getProperty("java.io.tmpdir");
        String common = System.getenv("ProgramData");
        return common == null || canLoadFrom(own) ? own : common;
    }

    /** The JVM passes a library's path on in the system's character set, which on Windows is a code page. */
    private static boolean canLoadFrom(String folder) {
        try {
            return Charset.forName(System.getProperty("sun.jnu.encoding")).newEncoder().canEncode(folder);
        } catch (IllegalArgumentException unknownCharset) {
            return true;
        }
    }

    private static boolean delete(File folder) {
        new File(folder, NAME).delete();
        return folder.delete();
    }

    /**
     * Windows deletes no library while it is loaded, so later processes do. A recent folder may be one whose library is
     * about to be loaded.
     */
    static void deleteLeftovers(File parent) {
        long longAgo = System.currentTimeMillis() - TimeUnit.HOURS.toMillis(1);
        File[] folders = parent.listFiles((folder, name) -> name.matches(FOLDER_PREFIX + "\\d+"));
        for (File folder : folders == null ? new File[0] : folders) {
            if (folder.lastModified() < longAgo && folder.isDirectory() && !Files.isSymbolicLink(folder.toPath())) {
                delete(folder);
            }
        }
    }

    static String platform() {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
        String processor = System.getProperty("os.arch").toLowerCase(Locale.ROOT);
        return system.replaceFirst("^windows.*", "windows").replaceFirst("^(mac|darwin).*", "macos")
                + "-" + processor.replace("amd64", "x86_64").replace("arm64", "aarch64");
    }

    private static String packedPlatforms() {
        List<String> platforms = new ArrayList<>();
        NAMES_BY_SYSTEM.forEach((system, name) -> {
            for (String platform : List.of(system + "-x86_64", system + "-aarch64")) {
                if (Library.class.getResource(resource(platform, name)) != null) {
                    platforms.add(platform);
                }
            }
        });
        return platforms.isEmpty() ? "no platform at all" : String.join(", ", platforms);
    }

    private static String resource(String platform, String name) {
        return "native/" + platform + "/" + name;
    }

    private static SQLException failure(String message, Throwable cause) {
        SQLException failure = Errors.of(message, "08001");
        failure.initCause(cause);
        return failure;
    }
}
