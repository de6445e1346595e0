/* Flipping bytes seldom leaves JSON whole, so most mutations here change its tree instead. Names and strings
 * come from the dictionary that libFuzzer is given. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/json_in.h"
#include "formats/json_out.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed);

enum { MAX_WORDS = 4096, WORD_BYTES = 64 };

static char words[MAX_WORDS][WORD_BYTES];
static int word_count = 1; /* the first is empty */
static unsigned state;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    for (int i = 1; i < *count; i++) {
        const char *argument = (*arguments)[i];
        FILE *file = strncmp(argument, "-dict=", 6) == 0 ? fopen(argument + 6, "r") : NULL;
        while (file && word_count < MAX_WORDS && fscanf(file, " \"%63[^\"]\"", words[word_count]) == 1)
            word_count++;
        if (file) fclose(file);
    }
    return 0;
}

static int below(int limit) {
    return rand_r(&state) % limit;
}

/* Limits are mostly powers of two or of ten. */
static double number_near(double old) {
    switch (below(8)) {
    case 0: return below(10) - 1;
    case 1: return old + below(3) - 1;
    case 2: return old * 2;
    case 3: return floor(old / 2);
    case 4: return pow(10, below(34) - 12);
    case 5: return exp2(below(33)) + below(3) - 1;
    default: return exp2(below(31));
    }
}

static cJSON *any_value(void) {
    switch (below(12)) {
    case 0: return cJSON_CreateNull();
    case 1: return cJSON_CreateArray();
    case 2: return cJSON_CreateObject();
    case 3:
    case 4: return cJSON_CreateBool(below(2));
    case 5:
    case 6: return cJSON_CreateString(words[below(word_count)]);
    default: return cJSON_CreateNumber(number_near(1));
    }
}

static cJSON *value_like(const cJSON *old) {
    if (cJSON_IsNumber(old)) return cJSON_CreateNumber(number_near(old->valuedouble));
    if (cJSON_IsBool(old)) return cJSON_CreateBool(!cJSON_IsTrue(old));
    return cJSON_IsString(old) ? cJSON_CreateString(words[below(word_count)]) : any_value();
}

typedef struct {
    cJSON *parent, *node;
    int seen;
} choice;

/* Any node but the root; a long list counts as a few, so that a tensor's values do not crowd out its shape.
 */
static void choose(cJSON *parent, choice *chosen) {
    int thinning = cJSON_IsArray(parent) ? 1 + cJSON_GetArraySize(parent) / 6 : 1;
    for (cJSON *node = parent->child; node; node = node->next) {
        if (below(thinning)) continue;
        if (!below(++chosen->seen)) chosen->parent = parent, chosen->node = node;
        choose(node, chosen);
    }
}

static void put(cJSON *parent, const char *name, cJSON *value) {
    if (cJSON_IsArray(parent)) {
        cJSON_AddItemToArray(parent, value);
    } else {
        cJSON_DeleteItemFromObjectCaseSensitive(parent, name);
        cJSON_AddItemToObject(parent, name, value);
    }
}

static void replace(choice at, cJSON *value) {
    value->string = at.node->string;
    at.node->string = NULL;
    cJSON_ReplaceItemViaPointer(at.parent, at.node, value);
}

static void mutate(cJSON *root) {
    choice at = {0};
    choose(root, &at);
    if (!at.node) return;
    switch (below(8)) {
    case 0: cJSON_Delete(cJSON_DetachItemViaPointer(at.parent, at.node)); break;
    case 1: put(at.parent, words[below(word_count)], any_value()); break;
    case 2: put(at.parent, words[below(word_count)], cJSON_Duplicate(at.node, true)); break;
    case 3: replace(at, any_value()); break;
    default: replace(at, value_like(at.node));
    }
}

static cJSON *parse(const uint8_t *data, size_t size) {
    return pt_json_parse((const char *)data, size, "", &(pt_error){0});
}

/* Deletes the tree. 0 if there is no room for it. */
static size_t print(cJSON *root, uint8_t *out, size_t room) {
    pt_out text = {0};
    pt_out_tree(&text, NULL, root);
    size_t size = text.length <= room ? text.length : 0;
    memcpy(out, text.text, size);
    pt_out_release(&text);
    cJSON_Delete(root);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    state = seed;
    cJSON *root = below(10) ? parse(data, size) : NULL;
    if (!root) return LLVMFuzzerMutate(data, size, room);
    mutate(root);
    return print(root, data, room);
}

static cJSON *find(cJSON *tree, const char *name) {
    cJSON *found = (cJSON *)pt_json_get(tree, name);
    for (cJSON *node = tree->child; node && !found; node = node->next) found = find(node, name);
    return found;
}

/* Grafts a member of the other tree into the namesake of its parent. Other text is spliced. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed) {
    state = seed;
    cJSON *root = parse(data, size), *donor = parse(other, other_size);
    choice graft = {0};
    if (root && donor) choose(donor, &graft);
    if (graft.node && graft.node->string) {
        cJSON *parent = graft.parent->string ? find(root, graft.parent->string) : root;
        if (!cJSON_IsObject(parent)) parent = cJSON_IsObject(root->child) ? root->child : root;
        put(parent, graft.node->string, cJSON_Duplicate(graft.node, true));
    }
    cJSON_Delete(donor);
    if (root) return print(root, out, room);
    size_t head = (size_t)below((int)pt_min((int64_t)size, (int64_t)room) + 1);
    size_t tail = (size_t)below((int)pt_min((int64_t)other_size, (int64_t)(room - head)) + 1);
    memcpy(out, data, head);
    memcpy(out + head, other + other_size - tail, tail);
    return head + tail;
}
