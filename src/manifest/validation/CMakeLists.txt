repool_embed(repool_manifest_validation input_manifest_schema ${PROJECT_SOURCE_DIR}/schema/input-manifest.schema.json)
repool_embed(repool_manifest_validation rollout_policy_schema ${PROJECT_SOURCE_DIR}/schema/rollout-policy.schema.json)
repool_embed(repool_manifest_validation known_risks_schema ${PROJECT_SOURCE_DIR}/schema/known-risks.schema.json)
