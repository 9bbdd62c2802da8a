# chert_dialect(rock Rock) generates the classes of rock/RockOps.td.
function(chert_dialect name prefix)
  set(input ${name}/${prefix}Ops.td)
  foreach(kind dialect op enum attrdef typedef)
    set(filter "")
    if(kind STREQUAL dialect)
      set(filter -dialect=${name})
    elseif(kind MATCHES "def$")
      set(filter -${kind}s-dialect=${name})
    endif()
    chert_tablegen(${input} ${name}/${kind}s.h.inc -gen-${kind}-decls ${filter})
    chert_tablegen(${input} ${name}/${kind}s.cpp.inc -gen-${kind}-defs ${filter})
  endforeach()
endfunction()

chert_dialect(migraphx MIGraphX)
chert_dialect(rock Rock)

chert_layer(dialect */*.cpp)
