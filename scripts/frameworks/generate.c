// Generates tokens greedily with llama.cpp on the GPU, and compares each one's logits with the CPU's.
// Usage: generate MODEL PROMPT_TOKENS NEW_TOKENS TOLERANCE. It prints PASS last if they agree.
#include <llama.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CONTEXT = 256 };

static void quiet(enum ggml_log_level level, const char *text, void *unused) {
  if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static struct llama_context *open_model(const char *path, bool on_gpu) {
  static ggml_backend_dev_t no_devices[] = {NULL};
  struct llama_model_params where = llama_model_default_params();
  where.n_gpu_layers = on_gpu ? 999 : 0;
  where.devices = on_gpu ? NULL : no_devices;
  struct llama_model *model = llama_model_load_from_file(path, where);
  if (!model) exit(2);
  struct llama_context_params how = llama_context_default_params();
  how.n_ctx = CONTEXT;
  how.n_threads = how.n_threads_batch = 1;
  return llama_init_from_model(model, how);
}

static const float *decode(struct llama_context *context, llama_token *tokens, int count) {
  if (llama_decode(context, llama_batch_get_one(tokens, count))) exit(2);
  return llama_get_logits_ith(context, -1);
}

int main(int count, char **words) {
  if (count != 5 || atoi(words[2]) < 1 || atoi(words[2]) + atoi(words[3]) > CONTEXT) {
    fprintf(stderr, "usage: generate MODEL PROMPT_TOKENS NEW_TOKENS TOLERANCE, with up to %d tokens in all\n", CONTEXT);
    return 2;
  }
  llama_log_set(quiet, NULL);
  llama_backend_init();
  struct llama_context *gpu = open_model(words[1], true), *cpu = open_model(words[1], false);
  int vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(gpu))), length = atoi(words[2]);
  llama_token tokens[CONTEXT];
  for (int i = 0; i < length; i++) tokens[i] = 7 * i % vocabulary;

  double difference = 0, size = 0;
  for (int left = atoi(words[3]); left > 0; left--) {
    const float *got = decode(gpu, tokens, length), *want = decode(cpu, tokens, length);
    int best = 0;
    for (int i = 0; i < vocabulary; i++) {
      difference += pow(got[i] - want[i], 2);
      size += pow(want[i], 2);
      if (want[i] > want[best]) best = i;
    }
    tokens[0] = best;
    length = 1;
  }
  double error = sqrt(difference / size);
  bool passed = error < atof(words[4]);
  printf("relative error %.1e: %s\n", error, passed ? "PASS" : "FAIL");
  return !passed;
}
