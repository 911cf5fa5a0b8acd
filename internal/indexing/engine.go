package indexing

import "context"

// engine is a Sink whose calls are retried with its writer's patience.
type engine struct {
	writer
	sink Sink
}

// await is wait for a call that has a result.
func await[T any](ctx context.Context, e engine, index string, op func() (T, error)) (result T, err error) {
	err = e.wait(ctx, index, func() error {
		result, err = op()
		return err
	})
	return result, err
}

func (e engine) stamps(ctx context.Context, index string, ids []string, visibility Visibility) (map[string]Stamp, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return await(ctx, e, index, func() (map[string]Stamp, error) { return e.sink.Stamps(ctx, index, ids, visibility) })
}

func (e engine) get(ctx context.Context, index string, ids []string) ([]Stored, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return await(ctx, e, index, func() ([]Stored, error) { return e.sink.Get(ctx, index, ids) })
}

func (e engine) find(ctx context.Context, index string, query Query) ([]Found, error) {
	if len(query.Records) == 0 {
		return nil, nil
	}
	return await(ctx, e, index, func() ([]Found, error) { return e.sink.Find(ctx, index, query) })
}

// scan starts again after a failure, so a document may be visited twice.
func (e engine) scan(ctx context.Context, index string, selection Selection, visit func([]Stored) error) error {
	return e.wait(ctx, index, func() error { return e.sink.Scan(ctx, index, selection, visit) })
}
