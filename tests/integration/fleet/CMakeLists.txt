# The races are among Git's processes, which the sanitizers would only slow down.
if(REPOOL_SANITIZE)
  return()
endif()

repool_test(fleet repool_runtime repool_fakes repool_git_status repool_report)
