/* An extension with the usual mistakes. What each loses has a size or a type of its own. */
#include <Python.h>

static PyObject *cached;
static void *volatile sink;

static PyObject *lose_malloc(PyObject *module, PyObject *unused)
{
    sink = malloc(1234);
    sink = NULL;
    Py_RETURN_NONE;
}

static PyObject *lose_buffer(PyObject *module, PyObject *unused)
{
    sink = PyMem_Malloc(123);
    sink = NULL;
    Py_RETURN_NONE;
}

static PyObject *lose_list(PyObject *module, PyObject *unused)
{
    PyObject *item = PyBytes_FromStringAndSize(NULL, 77);
    PyList_Append(PyList_New(0), item);
    Py_DECREF(item);
    Py_RETURN_NONE;
}

static PyObject *keep_reference(PyObject *module, PyObject *object)
{
    Py_INCREF(object);
    Py_RETURN_NONE;
}

/* No mistake: a global holds it. */
static PyObject *cache(PyObject *module, PyObject *object)
{
    Py_INCREF(cached = object);
    Py_RETURN_NONE;
}

/* The capsule has no destructor, so the only pointer is left in a freed object. */
static PyObject *wrap(PyObject *module, PyObject *unused)
{
    return PyCapsule_New(malloc(4321), NULL, NULL);
}

/* No mistake either: as bindings do, it leaves its object alone once Python is shutting down. */
static void drop_holder(PyObject *capsule)
{
    PyObject *volatile *holder = PyCapsule_GetPointer(capsule, NULL);
    if (Py_IsInitialized())
        Py_DECREF(*holder);
    free((void *)holder);
}

static PyObject *hold(PyObject *module, PyObject *object)
{
    PyObject **holder = malloc(sizeof *holder);
    Py_INCREF(*holder = object);
    return PyCapsule_New(holder, NULL, drop_holder);
}

static PyMethodDef methods[] = {
    { "lose_malloc", lose_malloc, METH_NOARGS }, { "lose_buffer", lose_buffer, METH_NOARGS },
    { "lose_list", lose_list, METH_NOARGS },     { "keep_reference", keep_reference, METH_O },
    { "cache", cache, METH_O },                  { "wrap", wrap, METH_NOARGS },
    { "hold", hold, METH_O },                    { NULL },
};

static struct PyModuleDef definition = { PyModuleDef_HEAD_INIT, "faulty", NULL, -1, methods };

PyMODINIT_FUNC PyInit_faulty(void)
{
    PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
