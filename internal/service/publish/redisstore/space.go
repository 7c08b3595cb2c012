package redisstore

import "context"

// SavedSpace is a serialised space, as it is kept beside the vectors.
type SavedSpace struct {
	ID      string
	Version int64 // changes whenever Data does; 0 if there is none
	Data    []byte
}

// SetSpace writes the saved space.
func (s *Store) SetSpace(space SavedSpace) Command {
	return Command{s.Keys.Space(), []any{"HSET", "id", space.ID, "version", space.Version, "data", space.Data}}
}

// ReadSpace reads the saved space. If its version is the known one it fetches nothing else, and Data is nil.
func (s *Store) ReadSpace(ctx context.Context, known int64) (SavedSpace, error) {
	quick, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	fields, err := s.client.HMGet(quick, s.Keys.Space(), "id", "version").Result()
	if err != nil {
		return SavedSpace{}, err
	}
	id, _ := fields[0].(string)
	if version := integer(fields[1]); version == known || version == 0 {
		return SavedSpace{ID: id, Version: version}, nil
	}
	all, err := s.client.HGetAll(ctx, s.Keys.Space()).Result()
	if err != nil || len(all) == 0 {
		return SavedSpace{}, err
	}
	return SavedSpace{ID: all["id"], Version: integer(all["version"]), Data: []byte(all["data"])}, nil
}
