/* Every kind of job, declared once. Whoever includes this list first defines what it expands to.
 *
 * PARAMS(name, fields) declares `struct name_params`, a record (schemas/record.h).
 * KIND(constant, function, name, version, ...) declares a kind; the rest is as in struct
 * job_declaration. A kind's parameters are a record of its own, and any that shared code reads.
 *
 * Raise a kind's version whenever its parameters change, or the same inputs would give other
 * outputs, a new artifact format included. Stored results of the old version are then not reused.
 */
// clang-format off
#ifndef PARAMS
#define PARAMS(...)
#endif
#ifndef KIND
#define KIND(...)
#endif

/* Shared parameters. */
PARAMS(recipe, FIELD(json_t *, recipe))
PARAMS(front_end, FIELD(json_t *, features)) /* a recipe's section of that name */
PARAMS(optional, FIELD(json_t *, optional))  /* as in schemas/recipe/optional.h */
PARAMS(scorer, FIELD(const char *, scorer))
PARAMS(layers, FIELD(json_t *, layers))      /* as in nnet.layers */
PARAMS(archives, FIELD(const char *, kaldi)) /* export.kaldi, or "" for no archives */
PARAMS(exports, FIELD(json_t *, formats))    /* export.formats */
PARAMS(part, FIELD(int32_t, part) FIELD(int32_t, parts)) /* as in struct manifest_part */
/* The corpus's shards, and the parts of its output tables, which are even shares of those. */
PARAMS(tables, FIELD(int32_t, corpus_shards) FIELD(int32_t, table_parts))
/* A beam of 0 is for no lattices. The rest is test.lattices, test.nbest, and the job's shard. */
PARAMS(lattices, FIELD(double, lattice_beam) FIELD(bool, writes_lattices) FIELD(int32_t, nbest)
       FIELD(int32_t, lattice_shard))
/* The output folder, and the terms of base/files/manifest.h for writing and pruning it. */
PARAMS(output, FIELD(const char *, out) FIELD(const char *, stamp)
       FIELD(const char *, other_groups) FIELD(const char *, spared)
       FIELD(const char *, folder)) /* a test set's, within `out`, or "" */

/* Reading a run's inputs. */
KIND(JOB_CHECK, run_check, "check", 6, .params = {recipe_params},
     .outputs = F(RECORDINGS) | F(TRANSCRIPTS) | F(VOCABULARY) | F(MODEL) | F(LISTING) |
                F(FOLDERS) | F(ROW_RANGE) | F(CLIPS),
     .placement = JOB_READS_INPUTS | JOB_RUNS_COMMANDS)
PARAMS(enter, FIELD(int32_t, files)) /* jobs.files */
KIND(JOB_SURVEY, run_survey, "survey", 2, .params = {enter_params}, .required = F(FOLDERS),
     .outputs = F(SURVEY), .placement = JOB_READS_INPUTS)
PARAMS(listed, FIELD(bool, is_test)) /* whether the corpus is the recipe's test.corpus */
PARAMS(survey, FIELD(int32_t, round))
KIND(JOB_SURVEY_JOIN, run_survey_join, "survey-join", 2,
     .params = {survey_params, listed_params, recipe_params},
     .required = F(SURVEY), .outputs = F(SURVEY) | F(FOLDERS), .placement = JOB_READS_INPUTS)
PARAMS(list, FIELD(int32_t, recordings)) /* in the whole corpus */
KIND(JOB_LIST, run_list, "list", 2, .params = {list_params, listed_params, recipe_params},
     .optional = F(FOLDERS) | F(ROW_RANGE), .outputs = F(LISTING), .placement = JOB_READS_INPUTS)
KIND(JOB_CHECK_PART, run_check_part, "check-part", 4, .params = {recipe_params},
     .required = F(LISTING), .outputs = READ_PART,
     .placement = JOB_READS_INPUTS | JOB_RUNS_COMMANDS)
KIND(JOB_CHECK_MERGE, run_check_merge, "check-merge", 3, .params = {recipe_params},
     .required = F(SUMMARY), .outputs = F(VOCABULARY) | F(MODEL) | F(CLIPS) | READ_PART,
     .placement = JOB_READS_INPUTS)
PARAMS(shards, FIELD(double, corpus_seconds))
KIND(JOB_SHARDS, run_shards, "shards", 2, .params = {shards_params, recipe_params},
     .required = READ_PART | F(VOCABULARY), .outputs = F(RECORDINGS) | F(TRANSCRIPTS))
KIND(JOB_TEST_CHECK, run_test_check, "test-check", 9, .params = {recipe_params},
     .outputs = F(RECORDINGS) | F(TRANSCRIPTS) | F(GRAMMAR) | F(RESCORER) | F(LISTING) |
                F(FOLDERS) | F(ROW_RANGE),
     .placement = JOB_READS_INPUTS | JOB_RUNS_COMMANDS)
KIND(JOB_TEST_PART, run_test_part, "test-part", 4, .params = {recipe_params, part_params},
     .required = F(LISTING), .outputs = READ_PART,
     .placement = JOB_READS_INPUTS | JOB_RUNS_COMMANDS)
PARAMS(test_merge, FIELD(const char *, problem))
KIND(JOB_TEST_MERGE, run_test_merge, "test-merge", 1, .params = {test_merge_params, recipe_params},
     .required = F(SUMMARY))
KIND(JOB_IMPORT, run_import, "import", 3, .params = {recipe_params},
     .outputs = F(LABELLED) | F(OUTLINE) | F(IMPORT_PART),
     .placement = JOB_READS_INPUTS | JOB_RUNS_COMMANDS)
KIND(JOB_IMPORT_INDEX, run_import_index, "import-index", 1, .required = F(IMPORT_PART),
     .outputs = F(IMPORT_PART), .placement = JOB_READS_INPUTS)
PARAMS(import_part, FIELD(int32_t, own_input)) /* the other parts give only their files */
KIND(JOB_IMPORT_PART, run_import_part, "import-part", 1,
     .params = {import_part_params, recipe_params}, .required = F(IMPORT_PART),
     .outputs = F(LABELLED) | F(IMPORT_SUMS), .placement = JOB_READS_INPUTS)
KIND(JOB_IMPORT_MERGE, run_import_merge, "import-merge", 1, .params = {recipe_params},
     .required = F(IMPORT_SUMS), .outputs = F(OUTLINE))
/* `paths` are all that the recipe names, and the texts are some of those or "". `tables` stands for
 * the corpus of an import. `files` is jobs.files, and the other numbers are those of the plan's
 * `permit`, or 0. */
PARAMS(reserve, FIELD(json_t *, paths) FIELD(const char *, corpus) FIELD(const char *, test_corpus)
       FIELD(const char *, tables) FIELD(const char *, lexicon) FIELD(const char *, model)
       FIELD(const char *, recipe_file) FIELD(int64_t, run) FIELD(int64_t, overwrite)
       FIELD(double, rival) FIELD(double, inherited_until) FIELD(int32_t, files)
       FIELD(json_t *, test_corpora))
KIND(JOB_RESERVE, run_reserve, "reserve", 6,
     .params = {reserve_params, output_params, archives_params, exports_params, lattices_params,
                tables_params},
     .optional = F(RECORDINGS) | F(TRANSCRIPTS), .placement = JOB_READS_INPUTS | JOB_WRITES_OUTPUTS)
PARAMS(deal, FIELD(int32_t, first_shard))
KIND(JOB_RESERVE_DEAL, run_reserve_deal, "reserve-deal", 4,
     .params = {reserve_params, output_params, archives_params, exports_params, part_params,
                deal_params, lattices_params, tables_params},
     .optional = F(RECORDINGS) | F(TRANSCRIPTS) | F(LISTING), .outputs = F(TRAITS),
     .placement = JOB_READS_INPUTS | JOB_WRITES_OUTPUTS)
KIND(JOB_RESERVE_INSPECT, run_reserve_inspect, "reserve-inspect", 2,
     .params = {reserve_params, output_params, part_params}, .placement = JOB_WRITES_OUTPUTS)
PARAMS(judge, FIELD(json_t *, findings))
KIND(JOB_RESERVE_JUDGE, run_reserve_judge, "reserve-judge", 2,
     .params = {reserve_params, output_params, archives_params, judge_params},
     .required = F(TRAITS), .placement = JOB_WRITES_OUTPUTS)
KIND(JOB_RESERVE_RELEASE, run_reserve_release, "reserve-release", 2,
     .params = {reserve_params, output_params, part_params}, .placement = JOB_WRITES_OUTPUTS)
PARAMS(corrections, FIELD(const char *, corrected) FIELD(const char *, encoding)
       FIELD(bool, overwrites))
KIND(JOB_CORRECTIONS_LIST, run_corrections_list, "corrections-list", 2,
     .params = {corrections_params, output_params, part_params}, .outputs = F(CORRECTED_PATHS),
     .placement = JOB_READS_INPUTS | JOB_WRITES_OUTPUTS)
KIND(JOB_CORRECTIONS_MATCH, run_corrections_match, "corrections-match", 1,
     .params = {corrections_params, output_params, deal_params}, .required = F(CORRECTED_PATHS),
     .optional = F(RECORDINGS))
KIND(JOB_CORRECTIONS, run_corrections, "corrections", 2,
     .params = {corrections_params, output_params},
     .required = F(RECORDINGS) | F(TRANSCRIPTS) | F(VOCABULARY), .optional = F(CORRECTED_PATHS),
     .outputs = F(CORRECTIONS), .placement = JOB_READS_INPUTS | JOB_WRITES_OUTPUTS)

/* Graphs and features. */
KIND(JOB_LANG, run_lang, "lang", 2, .params = {optional_params},
     .required = F(VOCABULARY), .outputs = F(LANG))
PARAMS(graphs, FIELD(bool, trains) FIELD(double, skip) FIELD(double, filler))
KIND(JOB_GRAPHS, run_graphs, "graphs", 3, .params = {graphs_params},
     .required = F(TRANSCRIPTS) | F(LANG), .optional = SCORED_SHARD, .outputs = F(GRAPHS))
PARAMS(features, FIELD(bool, gmm_only) FIELD(bool, commands) FIELD(bool, reads_parts)
       FIELD(bool, for_recognition))
KIND(JOB_FEATURES, run_features, "features", 7, .params = {features_params, front_end_params},
     .required = F(RECORDINGS), .outputs = F(FEATURES) | F(SPEAKER_SUMS),
     .placement = JOB_BATCHED | JOB_RUNS_COMMANDS)
PARAMS(normalise, FIELD(int32_t, shards) FIELD(bool, is_trained))
KIND(JOB_NORMALISE, run_normalise, "normalise", 3, .params = {normalise_params, front_end_params},
     .required = F(SPEAKER_SUMS), .outputs = F(SPEAKERS))

/* GMM training. */
PARAMS(subset, FIELD(int32_t, part) FIELD(int32_t, parts) FIELD(double, share))
KIND(JOB_SUBSET, run_subset, "subset", 4, .params = {subset_params},
     .required = F(TRANSCRIPTS) | F(FEATURES) | F(SPEAKERS) | F(VOCABULARY),
     .outputs = F(TRANSCRIPTS) | F(FEATURES) | F(SPEAKERS))
KIND(JOB_GMM_SEED, run_gmm_seed, "gmm-seed", 3, .params = {front_end_params}, .outputs = F(SEEDS),
     .required = F(TRANSCRIPTS) | F(FEATURES) | F(SPEAKERS) | F(GRAPHS) | F(VOCABULARY))
KIND(JOB_GMM_START, run_gmm_start, "gmm-start", 2, .params = {front_end_params},
     .required = F(SEEDS) | F(VOCABULARY), .outputs = F(MODEL))
PARAMS(screen, FIELD(double, training_frames))
KIND(JOB_SCREEN, run_screen, "screen", 2, .params = {screen_params},
     .required = SCORED_SHARD | F(GRAPHS), .outputs = F(SUSPECTS))
PARAMS(accumulate, FIELD(double, acoustic_scale) FIELD(bool, plain) FIELD(bool, mllt))
KIND(JOB_GMM_ACCUMULATE, run_gmm_accumulate, "gmm-accumulate", 3, .params = {accumulate_params},
     .required = SCORED_SHARD,
     .optional = F(CORRECTIONS) | F(GRAPHS) | F(ALIGNMENTS) | F(ADAPTATION) | F(SUSPECTS),
     .outputs = F(STATISTICS), .placement = JOB_BATCHED)
PARAMS(gmm_sum, FIELD(bool, mllt))
KIND(JOB_GMM_SUM, run_gmm_sum, "gmm-sum", 1, .params = {gmm_sum_params},
     .required = F(STATISTICS) | F(MODEL), .outputs = F(STATISTICS))
PARAMS(update, FIELD(int32_t, gaussians) FIELD(bool, mllt) FIELD(bool, adapted)
       FIELD(int64_t, seed))
KIND(JOB_GMM_UPDATE, run_gmm_update, "gmm-update", 2, .params = {update_params},
     .required = F(STATISTICS) | F(MODEL), .outputs = F(MODEL))
PARAMS(map, FIELD(double, prior_frames))
KIND(JOB_GMM_MAP, run_gmm_map, "gmm-map", 1, .params = {map_params},
     .required = F(STATISTICS) | F(MODEL), .outputs = F(MODEL))
PARAMS(label, FIELD(bool, adapts) FIELD(bool, screens) FIELD(bool, counts_frames))
KIND(JOB_LABEL, run_label, "label", 3, .params = {label_params},
     .required = SCORED_SHARD | F(GRAPHS),
     .optional = F(CORRECTIONS) | F(SUSPECTS),
     .outputs = F(ALIGNMENTS) | F(ADAPTATION) | F(SUSPECTS), .placement = JOB_BATCHED)
/* These, and the lexicon job, take either aligned shards or the counts that were made of them. */
KIND(JOB_COUNT, run_count, "count", 1, .params = {optional_params},
     .required = F(MODEL) | F(VOCABULARY), .optional = COUNTED, .outputs = F(COUNTS))
PARAMS(estimate, FIELD(bool, pronunciations))
KIND(JOB_ESTIMATE, run_estimate, "estimate", 1, .params = {estimate_params, optional_params},
     .required = F(MODEL) | F(VOCABULARY), .optional = COUNTED, .outputs = F(VOCABULARY))
PARAMS(splice, FIELD(int32_t, context))
KIND(JOB_TRI_SEED, run_tri_seed, "tri-seed", 1, .params = {splice_params},
     .required = SCORED_SHARD | F(ALIGNMENTS), .outputs = F(CONTEXTS))
KIND(JOB_TRI_SUM, run_tri_sum, "tri-sum", 1, .params = {splice_params},
     .required = F(CONTEXTS) | F(MODEL), .outputs = F(CONTEXTS))
PARAMS(tri_start, FIELD(int32_t, states) FIELD(bool, word_position))
KIND(JOB_TRI_START, run_tri_start, "tri-start", 1, .params = {tri_start_params, splice_params},
     .required = F(CONTEXTS) | F(MODEL), .outputs = F(MODEL))

/* Aligning. */
KIND(JOB_ADAPT, run_adapt, "adapt", 3, .required = SCORED_SHARD | F(GRAPHS),
     .optional = F(CORRECTIONS) | F(ADAPTATION) | F(SUSPECTS), .outputs = F(ADAPTATION),
     .placement = JOB_BATCHED)
PARAMS(align, FIELD(bool, trains) FIELD(bool, rejects) FIELD(bool, adapts) FIELD(bool, approximates)
       FIELD(bool, refines))
KIND(JOB_ALIGN, run_align, "align", 10, .params = {align_params, scorer_params},
     .required = SCORED_SHARD | F(GRAPHS),
     .optional = F(CORRECTIONS) | F(ADAPTATION) | F(SUSPECTS) | F(HYPOTHESES),
     .outputs = F(ALIGNMENTS), .placement = JOB_GPU | JOB_BATCHED)
PARAMS(refiner_egs, FIELD(double, dropped_share)) /* as in struct refiner_examples */
KIND(JOB_REFINER_EGS, run_refiner_egs, "refiner-egs", 3,
     .params = {refiner_egs_params, align_params, scorer_params},
     .required = SCORED_SHARD | F(GRAPHS) | F(CORRECTIONS), .optional = F(ADAPTATION),
     .outputs = F(REFINER_EGS), .placement = JOB_GPU | JOB_BATCHED)
KIND(JOB_REFINER_FIT, run_refiner_fit, "refiner-fit", 3, .required = F(MODEL),
     .optional = F(REFINER_EGS), .outputs = F(MODEL))

/* The start of LF-MMI. The jobs that follow use that objective if they are given a denominator. */
KIND(JOB_LFMMI_SEED, run_lfmmi_seed, "lfmmi-seed", 2, .required = SCORED_SHARD | F(ALIGNMENTS),
     .optional = F(ADAPTATION), .outputs = F(LFMMI_SUMS))
PARAMS(lfmmi_start, FIELD(int32_t, states) FIELD(bool, word_position) FIELD(int32_t, phone_order)
       FIELD(int32_t, phone_histories))
KIND(JOB_LFMMI_START, run_lfmmi_start, "lfmmi-start", 2, .params = {lfmmi_start_params},
     .required = F(LFMMI_SUMS) | F(MODEL), .outputs = F(UNTRAINED) | F(DENOMINATOR))

/* Neural training. `left_max` and `right_max` are the context that the source has. */
PARAMS(egs, FIELD(int32_t, parts) FIELD(bool, holds_out) FIELD(double, held_out_share)
       FIELD(int32_t, chunk_frames) FIELD(int32_t, left_max) FIELD(int32_t, right_max)
       FIELD(int32_t, tolerance_frames)
       FIELD(int64_t, seed))
/* The job cuts one `copy` of the corpus, from 0. The rest is as in acoustic/augment/augmenter.h. */
PARAMS(augment, FIELD(int32_t, copy) FIELD(int32_t, copies) FIELD(double, speed)
       FIELD(double, volume) FIELD(double, snr_low) FIELD(double, snr_high)
       FIELD(double, probability) FIELD(double, telephone) FIELD(bool, commands)
       FIELD(int64_t, augment_seed))
KIND(JOB_EGS, run_egs, "egs", 6, .params = {egs_params, augment_params, layers_params},
     .optional = SCORED_SHARD | F(ALIGNMENTS) | F(ADAPTATION) | F(LABELLED) | F(OUTLINE) |
                 F(UNTRAINED) | F(DENOMINATOR) |
                 F(RECORDINGS) | F(CLIPS),
     .outputs = F(EGS) | F(HELD_OUT), .placement = JOB_RUNS_COMMANDS)
PARAMS(nnet_start, FIELD(double, weight_range) FIELD(int64_t, seed))
KIND(JOB_NNET_START, run_nnet_start, "nnet-start", 5, .params = {nnet_start_params, layers_params},
     .optional = F(MODEL) | F(UNTRAINED) | F(OUTLINE), .outputs = F(CHECKPOINT))
/* What stays the same from one iteration to the next. With `sync_minibatches` above 0, the replicas
 * are the ranks of a gang. */
PARAMS(trainer, FIELD(int32_t, chunks) FIELD(int32_t, frames) FIELD(bool, adam)
       FIELD(double, momentum) FIELD(double, l2) FIELD(double, max_gradient_norm)
       FIELD(double, max_layer_change) FIELD(double, max_param_change)
       FIELD(double, backstitch) FIELD(int32_t, backstitch_interval) FIELD(int32_t, shuffle_buffer)
       FIELD(double, levelling) FIELD(int32_t, levelling_minibatches)
       FIELD(double, leak) FIELD(double, cross_entropy)
       FIELD(bool, has_peers) FIELD(int32_t, sync_minibatches) FIELD(double, gang_momentum)
       FIELD(int32_t, time_masks) FIELD(int32_t, time_mask_frames) FIELD(int32_t, frequency_masks)
       FIELD(int32_t, frequency_mask_bins) FIELD(int32_t, fbank_bins) FIELD(double, warp_bins)
       FIELD(double, filter))
/* The one job that `ends` an iteration validates its network, unless `moment_frames` is 0, and
 * stores the checkpoint. */
PARAMS(ending, FIELD(bool, ends) FIELD(int32_t, moment_frames) FIELD(int32_t, snapshots)
       FIELD(bool, is_last) FIELD(bool, checks_learning) FIELD(int64_t, trained_frames))
/* The rate is lowered for each of the `divergences` in earlier iterations. */
PARAMS(train, FIELD(double, first_rate) FIELD(double, last_rate) FIELD(double, divergences)
       FIELD(double, first_dropout) FIELD(double, last_dropout) FIELD(int64_t, seed)
       FIELD(int32_t, rank) FIELD(int32_t, ranks) FIELD(bool, uses_store)
       FIELD(bool, nccl_is_optional) FIELD(bool, levels_end))
KIND(JOB_NNET_TRAIN, run_nnet_train, "nnet-train", 7,
     .params = {train_params, trainer_params, ending_params}, .required = F(CHECKPOINT) | F(EGS),
     .optional = F(OPTIMIZER) | F(HELD_OUT) | F(SNAPSHOTS) | F(DENOMINATOR),
     .outputs = F(OPTIMIZER) | F(REPLICAS) | F(CHECKPOINT) | F(SNAPSHOTS),
     .placement = JOB_GPU | JOB_GANG)
PARAMS(average, FIELD(double, block_momentum))
KIND(JOB_NNET_AVERAGE, run_nnet_average, "nnet-average", 9,
     .params = {average_params, trainer_params, ending_params},
     .required = F(CHECKPOINT) | F(REPLICAS) | F(EGS) | F(HELD_OUT),
     .optional = F(SNAPSHOTS) | F(DENOMINATOR),
     .outputs = F(CHECKPOINT) | F(SNAPSHOTS), .placement = JOB_GPU)
KIND(JOB_NNET_COMBINE, run_nnet_combine, "nnet-combine", 8, .params = {trainer_params},
     .required = F(CHECKPOINT) | F(SNAPSHOTS) | F(EGS) | F(HELD_OUT), .optional = F(DENOMINATOR),
     .outputs = F(CHECKPOINT), .placement = JOB_GPU)
KIND(JOB_NNET_ATTACH, run_nnet_attach, "nnet-attach", 2, .params = {scorer_params},
     .required = F(MODEL) | F(CHECKPOINT), .optional = F(UNTRAINED), .outputs = F(MODEL))

/* Writing the outputs. */
PARAMS(textgrids, FIELD(int32_t, shard) FIELD(const char *, kaldi_joint))
KIND(JOB_TEXTGRIDS, run_textgrids, "textgrids", 7,
     .params = {textgrids_params, output_params, archives_params, optional_params, exports_params,
                tables_params},
     .required = ALIGNED_SHARD | F(RECORDINGS),
     .optional = F(CORRECTIONS) | F(FEATURES) | F(SPEAKERS),
     .outputs = JOINED_TABLES, .placement = JOB_WRITES_OUTPUTS)
/* It writes what it is given: tables, the model, or for a vocabulary the lexicon. A table that is
 * split has a `part`, from 1. Its `recipe` has only the keys that say how to read the lexicon. */
PARAMS(export, FIELD(int32_t, part))
KIND(JOB_EXPORT, run_export, "export", 5,
     .params = {export_params, output_params, archives_params, optional_params, recipe_params},
     .optional = JOINED_TABLES | F(MODEL) | F(VOCABULARY) | COUNTED, .placement = JOB_WRITES_OUTPUTS)
PARAMS(prune, FIELD(bool, decodes))
KIND(JOB_PRUNE, run_prune, "prune", 3, .params = {prune_params, output_params, part_params},
     .placement = JOB_WRITES_OUTPUTS)
KIND(JOB_NNET_EXPORT, run_nnet_export, "nnet-export", 1, .params = {output_params},
     .required = F(CHECKPOINT) | F(OUTLINE), .placement = JOB_WRITES_OUTPUTS)

/* Decoding. */
PARAMS(hclg, FIELD(double, seconds_max) FIELD(double, megabytes_max))
KIND(JOB_HCLG, run_hclg, "hclg", 5, .params = {hclg_params, optional_params},
     .required = F(GRAMMAR) | F(MODEL), .optional = F(VOCABULARY), .outputs = F(HCLG))
PARAMS(decode, FIELD(double, lm_weight) FIELD(double, word_penalty) FIELD(double, beam))
KIND(JOB_DECODE, run_decode, "decode", 9, .params = {decode_params, scorer_params, lattices_params},
     .required = SCORED_SHARD | F(HCLG), .optional = F(RESCORER),
     .outputs = F(ADAPTATION) | F(HYPOTHESES) | F(GRAPHS) | F(LATTICES),
     .placement = JOB_GPU | JOB_BATCHED)
PARAMS(score, FIELD(bool, show_optional))
KIND(JOB_SCORE, run_score, "score", 8,
     .params = {score_params, output_params, optional_params, exports_params, lattices_params,
                tables_params},
     .required = ALIGNED_SHARD | F(HYPOTHESES) | F(RECORDINGS), .optional = F(LATTICES),
     .outputs = JOINED_TABLES | F(SCORES) | F(RANKINGS), .placement = JOB_WRITES_OUTPUTS)
KIND(JOB_SCORE_PART, run_score_part, "score-part", 1,
     .params = {export_params, output_params, lattices_params},
     .required = F(SCORES), .optional = F(RANKINGS), .outputs = F(SCORES) | F(RANKINGS),
     .placement = JOB_WRITES_OUTPUTS)
/* It leaves the texts and the pruning to jobs of their own where those are in parts. */
PARAMS(score_sum, FIELD(const char *, test_set) FIELD(bool, writes_texts) FIELD(bool, prunes))
KIND(JOB_SCORE_SUM, run_score_sum, "score-sum", 4,
     .params = {score_sum_params, output_params, lattices_params},
     .required = F(SCORES), .optional = F(RANKINGS), .placement = JOB_WRITES_OUTPUTS)

/* A task of `drover cmd`. The array's `name`, if any, stands for the task's number in the command
 * and in the log's path. The `nonce` tells one call from another that is alike. */
PARAMS(shell, FIELD(const char *, command) FIELD(const char *, log) FIELD(const char *, name)
       FIELD(int32_t, task) FIELD(const char *, folder) FIELD(const char *, environment)
       FIELD(int32_t, threads) FIELD(int32_t, gpus) FIELD(const char *, nonce))
KIND(JOB_SHELL, run_shell, "shell", 1, .params = {shell_params},
     .placement = JOB_GPU | JOB_RUNS_COMMANDS)
/* A job of a drill. The seed only gives it a key of its own. */
PARAMS(empty, FIELD(int64_t, seed))
KIND(JOB_EMPTY, run_empty, "empty", 1, .params = {empty_params})

#undef PARAMS
#undef KIND
