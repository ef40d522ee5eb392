if(RESTRIDE_SANITIZE)
  target_compile_definitions(process_tests PRIVATE RESTRIDE_SANITIZED)
endif()
