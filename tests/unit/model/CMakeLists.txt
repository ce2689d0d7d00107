repool_test(model repool_model)
