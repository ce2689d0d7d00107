repool_test(dispatch repool_fakes)
