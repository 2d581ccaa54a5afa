# Writes FILES into OUTPUT as string literals, so that the program needs nothing from the checkout.
set(entries "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH name ${ROOT} ${file})
  file(READ ${file} text)
  string(APPEND entries "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"schema/db/embedded_sql.h\"
namespace headroom {
std::span<const SqlFile> EmbeddedSql() {
  static constexpr SqlFile kFiles[] = {
${entries}  };
  return kFiles;
}
}
")
